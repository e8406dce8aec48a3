"""What people decided about examples that are no longer kept, so that no file overrules it.

A window must bound a model's memory. So the ids' digests share 65,536 fields, each of which keeps
its latest sixteen: about a million in all.
"""

from collections.abc import Iterable, Mapping

import msgspec

from bayestream.errors import Damaged
from bayestream.store import codec
from bayestream.store.change import Change
from bayestream.store.seeded import Names, key_of_id
from bayestream.store.store import Store
from bayestream.store.writes import Write, store_fields

_FIELD_LENGTH, _DIGEST_LENGTH, _KEPT_IN_A_FIELD = 4, 12, 16

Field = dict[str, Names]  # oldest first; an empty name is a forget
_field = msgspec.json.Decoder(Field).decode


def _place(example_id: str) -> tuple[str, str]:
    digest = key_of_id(example_id)
    return digest[:_FIELD_LENGTH], digest[-_DIGEST_LENGTH:]


def _decoded(data: bytes | None) -> Field:
    try:
        return _field(data) if data else {}
    except codec.MALFORMED:
        raise Damaged("its record of earlier decisions cannot be read") from None


def _read(store: Store, names: Iterable[str]) -> dict[str, Field]:
    names = list(dict.fromkeys(names))
    return dict(zip(names, map(_decoded, store.fields(store.keys.decisions, names)), strict=True))


def _writes(key: str, fields: Mapping[str, Field]) -> list[Write]:
    latest = (dict(list(each.items())[-_KEPT_IN_A_FIELD:]) for each in fields.values())
    return store_fields(key, list(fields), [codec.encode(each) if each else b"" for each in latest])


class PastDecisions:
    """Those of some ids, as they were when this was made."""

    def __init__(self, store: Store, ids: Iterable[str]) -> None:
        self._key = store.keys.decisions
        self._places = {each: _place(each) for each in ids}
        self._fields = _read(store, (name for name, _ in self._places.values()))

    def of(self, example_id: str) -> Names | None:
        if example_id not in self._places:
            return None
        name, digest = self._places[example_id]
        return self._fields[name].get(digest)

    def record(self, change: Change, decided: Mapping[str, Names | None]) -> None:
        """For examples that leave now. None says that no decision stood."""
        changed: dict[str, Field] = {}
        for example_id, names in decided.items():
            name, digest = self._places[example_id]
            if names is not None or digest in self._fields[name]:
                field = changed.setdefault(name, dict(self._fields[name]))
                field.pop(digest, None)
                if names is not None:
                    field[digest] = names
        change.writes += _writes(self._key, changed)


def has_any(store: Store) -> bool:
    return any(store.pages(store.keys.decisions, 1))


def adding(store: Store, page: Mapping[bytes, bytes]) -> list[Write]:
    """A page of another model's, as the later ones."""
    others = {name.decode(): _decoded(data) for name, data in page.items()}
    own = _read(store, others)
    return _writes(store.keys.decisions, {name: own[name] | others[name] for name in others})
