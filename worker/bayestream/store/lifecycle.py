"""Creating, configuring, listing and dropping models."""

from dataclasses import fields, replace
from typing import Any

from bayestream.connection.server import Server
from bayestream.errors import InvalidInput
from bayestream.model.settings import FIXED_AT_CREATION, Settings
from bayestream.store.keys import HEAD_PATTERN, model_of_head
from bayestream.store.store import Store
from bayestream.store.transaction import Transaction, until_committed
from bayestream.store.upkeep import settle


def _changed(settings: Settings, changes: dict[str, Any]) -> Settings:
    known = [field.name for field in fields(Settings)]
    for name in changes.keys() - known:
        raise InvalidInput(f"there is no setting {name!r}; there are {', '.join(known)}")
    changed = replace(settings, **changes)
    if "alpha" in changes and changed.kind != "classic":
        raise InvalidInput("alpha belongs to classic models; boosted has no such setting")
    return changed


def create(store: Store, chosen: dict[str, Any]) -> Settings:
    """Creating a model again with the same settings changes nothing, so set-up can be rerun."""
    settings = _changed(Settings(kind="classic" if "alpha" in chosen else "boosted"), chosen)

    def write(transaction: Transaction) -> None:
        if not store.replica.head.exists:
            transaction.configure(settings)
            transaction.commit()
        elif transaction.settings != settings:
            raise InvalidInput(
                f"model {store.keys.model} already exists with other settings: "
                "`configure` it, `drop` it, or choose another name"
            )

    until_committed(store, write)
    return settings


def configure(store: Store, changes: dict[str, Any]) -> Settings:
    for name in changes.keys() & FIXED_AT_CREATION:
        raise InvalidInput(f"{name} is fixed when a model is created; create another model")
    keys = store.keys

    def write(transaction: Transaction) -> Settings:
        store.existing()
        settings = _changed(transaction.settings, changes)
        unwanted = []
        if not (settings.keep_text and settings.keep_predictions):
            unwanted += [keys.answers, keys.answer_order]
            transaction.write("HDEL", keys.stats, "answer_bytes")
        if transaction.settings.keep_text and not settings.keep_text:
            unwanted += [keys.examples, keys.example_order, keys.forgotten_order]
            state = transaction.state
            state.examples = state.example_bytes = state.forgotten = 0
        for key in unwanted:
            transaction.write("UNLINK", key)
        transaction.frees_memory = True
        transaction.configure(settings)
        transaction.commit()
        return settings

    settings = until_committed(store, write)
    settle(store)
    return settings


def drop(store: Store) -> bool:
    """Delete the model and its streams; False if there was nothing."""
    keys = store.keys

    def write(transaction: Transaction) -> bool:
        found = set(store.server.keys_matching(keys.prefix + "*")) - {keys.turn, keys.next_turn}
        for key in found:
            transaction.write("UNLINK", key)
        transaction.commit()
        return bool(found)

    # A new model of this name should read other producers' streams from their start.
    for stream in store.server.call("SMEMBERS", keys.other_inputs):
        if store.server.call("TYPE", stream) == b"stream":
            store.server.call("XGROUP DESTROY", stream, keys.group)
    return until_committed(store, write)


def model_names(server: Server) -> list[str]:
    return list(filter(None, map(model_of_head, server.keys_matching(HEAD_PATTERN))))
