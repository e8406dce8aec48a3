"""Creating and configuring a model."""

from collections.abc import Container, Mapping, Sequence
from typing import Any

from bayestream.engine.featurisers import first_state
from bayestream.engine.upkeep import settle
from bayestream.errors import InvalidInput
from bayestream.model.settings import FIXED_AT_CREATION, Settings
from bayestream.model.spellings import Spellings, folded
from bayestream.operations.machines import check_change, rerank
from bayestream.problems import problem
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
            current = names.names[names.aliases[name]]
            raise InvalidInput(problem("label_is_alias.listed", label=name, current=current))
    names.add_all(settings.labels)
    change.settings = settings


def _refuse_twins(head: Head, listed: Sequence[str]) -> None:
    """A list keeps two spellings apart by having both. With one, it would split a label."""
    names = head.state.names
    held, known = Spellings(names, head.state.totals.labels, listed=()), names.numbers()
    for name in (each for each in listed if each not in known):
        twin = held.name_for(name) or held.lookalike(name, is_from_file=False)
        if twin and twin not in listed:
            raise InvalidInput(problem("lookalike_label.listed", label=name, nearest=twin))


def reconfigure(change: Change, settings: Settings, changed: Container[str]) -> None:
    """A model that exists has its labels, so a threshold for another is a typo."""
    _refuse_twins(change.parent, settings.labels)
    adopt(change, settings)
    if "machines" in changed:
        check_change(change.parent, settings.machines)
    if "label_confidence" in changed:
        known = set(map(folded, change.state.names.names.values()))
        for name in settings.label_confidence:
            if folded(name) not in known:
                raise InvalidInput(problem("unknown_label.threshold", label=name))


def start_model(change: Change, settings: Settings, is_subject_found: bool) -> None:
    change.state = first_state(settings)
    change.state.is_subject_found = is_subject_found
    adopt(change, settings)


def name_taken(model: str) -> InvalidInput:
    return InvalidInput(problem("model_exists.name", model=model))


def create_if_absent(store: Store, settings: Settings, is_subject_found: bool = False) -> Head:
    def step() -> None:
        head = store.lock().head
        if not head.exists:
            change = Change.to(head)
            start_model(change, settings, is_subject_found)
            store.commit(change)

    if not store.current().exists:
        first_state(settings)  # Any download comes before the lock.
        store.retrying(step)
    return store.known()


def require_settings(head: Head, model: str, wanted: Mapping[str, Any]) -> None:
    names = [*wanted, "kind"] if "alpha" in wanted else list(wanted)
    settings = Settings.chosen(wanted) if "kind" in names else head.settings.changed(wanted)
    for name in names:
        if getattr(settings, name) != getattr(head.settings, name):
            command = "rebuild" if name in FIXED_AT_CREATION else "configure"
            raise InvalidInput(
                problem("model_exists.setting", model=model, setting=name, command=command)
            )


def drop_unwanted(change: Change) -> None:
    """Delete the texts that the new settings no longer keep."""
    settings = change.settings
    change.drops_answers = not settings.keeps_answers
    change.drops_backlog = not settings.keep_text
    change.drops_examples = change.parent.settings.keep_text and not settings.keep_text


def configure(store: RedisStore, changes: Mapping[str, Any]) -> Settings:
    if fixed := changes.keys() & FIXED_AT_CREATION:
        raise InvalidInput(problem("setting_is_fixed", setting=min(fixed)))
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
