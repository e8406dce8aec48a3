"""Creating and configuring a model."""

from collections.abc import Container, Mapping
from typing import Any

from bayestream.encoders import with_full_path
from bayestream.engine.featurisers import first_state
from bayestream.engine.upkeep import settle
from bayestream.errors import InvalidInput
from bayestream.model.settings import FIXED_AT_CREATION, Settings
from bayestream.model.spellings import folded
from bayestream.operations.machines import check_change, rerank
from bayestream.problems.commands import flag
from bayestream.results import Summary
from bayestream.store.change import Change
from bayestream.store.head import Head
from bayestream.store.redis import bounds
from bayestream.store.redis.store import RedisStore
from bayestream.store.store import Store


def adopt(change: Change, settings: Settings) -> None:
    """Give the model these settings, and a number to each label that they list."""
    names = change.state.names
    for name in settings.labels:
        if name in names.aliases:
            raise InvalidInput(f"{name!r} is now called {names.names[names.aliases[name]]!r}")
    names.add_all(settings.labels)
    change.settings = settings


def reconfigure(change: Change, settings: Settings, changed: Container[str]) -> None:
    """A model that exists has its labels, so a threshold for another is a typo."""
    adopt(change, settings)
    if "machines" in changed:
        check_change(change.parent, settings.machines)
    if "label_confidence" in changed:
        known = set(map(folded, change.state.names.names.values()))
        for name in (each for each in settings.label_confidence if folded(each) not in known):
            raise InvalidInput(f"the model has no label {name!r}; see `labels`")


def start_model(change: Change, settings: Settings, is_subject_found: bool) -> None:
    change.state = first_state(settings)
    change.state.is_subject_found = is_subject_found
    adopt(change, settings)


def name_taken(model: str) -> InvalidInput:
    return InvalidInput(f"there is a model named {model} already: choose another name")


def create_if_absent(
    store: Store, settings: Settings, only_new: bool = False, is_subject_found: bool = False
) -> Head:
    def step() -> bool:
        if not (head := store.lock().head).exists:
            start_model(change := Change.to(head), settings, is_subject_found)
            store.commit(change)
        return not head.exists

    is_made = False
    if not store.current().exists:
        first_state(settings)  # Any download comes before the lock.
        is_made = store.retrying(step)
    if only_new and not is_made:
        raise name_taken(store.name)
    return store.known()


def create(store: Store, chosen: Mapping[str, Any]) -> Settings:
    """Creating a model again with the same settings changes nothing, so set-up can be rerun."""
    settings = Settings.chosen(with_full_path(chosen))
    head = create_if_absent(store, settings)
    if "fields" not in chosen and head.state.found_subject:  # Its seeding added that field.
        settings = settings.changed({"fields": [head.state.found_subject]})
    if head.settings != settings:
        raise InvalidInput(
            f"model {store.name} already exists with other settings: "
            "`configure`, `rebuild` or `drop` it, or choose another name"
        )
    return settings


def require_settings(head: Head, model: str, wanted: Mapping[str, Any]) -> None:
    settings = (
        Settings.chosen(wanted)
        if "kind" in wanted or "alpha" in wanted
        else head.settings.changed(wanted)
    )
    for name in wanted.keys() | ({"kind"} if "alpha" in wanted else set()):
        if getattr(settings, name) != getattr(head.settings, name):
            remedy = "rebuild" if name in FIXED_AT_CREATION else "configure"
            raise InvalidInput(
                f"model {model} exists with another {flag(name)}: change it with `{remedy}`, or "
                "leave the flag out"
            )


def drop_unwanted(change: Change) -> None:
    """Delete the texts that the new settings no longer keep."""
    settings = change.settings
    change.drops_answers = not settings.keeps_answers
    change.drops_backlog = not settings.keep_text
    change.drops_examples = change.parent.settings.keep_text and not settings.keep_text


def configure(store: RedisStore, changes: Mapping[str, Any]) -> Settings:
    for name in changes.keys() & FIXED_AT_CREATION:
        raise InvalidInput(f"{name} is fixed when a model is created; `rebuild` can change it")
    store.existing().settings.changed(changes)

    def edit(change: Change) -> Settings:
        store.existing()
        reconfigure(change, change.settings.changed(changes), changes)
        drop_unwanted(change)
        change.frees_memory = True
        return change.settings

    settings = store.update(edit)
    bounds.apply_all(store)
    if "machines" in changes:
        rerank(store)
    settle(store)
    return settings


def summary(model: str, head: Head) -> Summary:
    totals = head.state.totals
    return {
        "model": model,
        "kind": head.settings.kind,
        "labels": len(totals.labels),
        "documents": totals.documents,
        "vocabulary": totals.vocabulary,
        "kept_examples": head.state.examples,
    }
