"""What the files that were seeded last said. It has digests and labels, never a text or its id."""

from collections.abc import Iterable, Mapping
from hashlib import blake2b
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from bayestream.errors import Damaged
from bayestream.model.labels import NO_LABEL, Label, as_set, members
from bayestream.store import codec
from bayestream.store.change import Change
from bayestream.store.records import STANDING, UNDONE, Example, removal_key, row_digest
from bayestream.store.store import Store
from bayestream.store.writes import set_fields
from bayestream.text.documents import Document
from bayestream.text.tags import names_in

ANY_LABEL = ""  # where it is not known which label the file gave
OWN_ID = ""  # the one slot of a row that has an id
_FILE = "file:"
_KEY_LENGTH, _TEXT_LENGTH = 20, 12


class Said(msgspec.Struct, array_like=True, omit_defaults=True, frozen=True, gc=False):
    source: str
    label: str | tuple[str, ...]
    text: str = ""  # a digest, if the row is known by its id
    parts: str = ""  # a digest of its fields and attributes, if it has any
    is_undone: bool = False


# A row is known by its id, or else by its text. Each example that it made has a slot, which lists
# what each source last said of it, the latest source last. A slot is named by the id that the
# example was given, if its row had none.
Slots = dict[str, list[Said]]
_slots = msgspec.json.Decoder(Slots).decode


class SeededFile(msgspec.Struct, frozen=True):
    source: str  # the same for all versions of one file, whatever their names
    rows: int
    digest: str = ""
    has_ids: bool = False
    sample: dict[str, str] = {}  # a few of its texts' digests, each with its row's key


class Digests(NamedTuple):
    """Of a row's content. Without a text, its fields are its text."""

    key: str  # if it has no id
    text: str
    parts: str

    @classmethod
    def of(cls, document: Document) -> "Digests":
        if not document.has_parts:
            return cls.of_text(row_digest(document))
        main = Document(document.text) if document.text else Document("", document.fields)
        return cls.of_text(row_digest(main))._replace(parts=row_digest(document)[:_TEXT_LENGTH])

    @classmethod
    def of_text(cls, digest: str) -> "Digests":
        return cls(digest[:_KEY_LENGTH], digest[:_TEXT_LENGTH], "")


def key_of_id(example_id: str) -> str:
    return blake2b(example_id.encode(), digest_size=_KEY_LENGTH // 2).hexdigest()


def new_source(name: str) -> str:
    return key_of_id(name)[:8]


def rows(store: Store, keys: Iterable[str]) -> dict[str, Slots]:
    keys = list(dict.fromkeys(keys))
    found = zip(keys, store.fields(store.keys.seeded_rows, keys), strict=True)
    try:
        return {key: _slots(data) if data else {} for key, data in found}
    except codec.MALFORMED:
        raise Damaged("its record of the seeded rows cannot be read") from None


def put_rows(store: Store, change: Change, changed: Mapping[str, Slots]) -> None:
    values = list(map(codec.encode, changed.values()))
    change.writes.append(set_fields(store.keys.seeded_rows, list(changed), values))


def were_removed(store: Store, rows: Iterable[tuple[str, Document]]) -> list[bool]:
    """From the backlog, for good. Each row is an id and its document."""
    return list(map(bool, store.fields(store.keys.seeded_rows, [removal_key(*r) for r in rows])))


def files(store: Store) -> dict[str, SeededFile]:
    return {
        field.decode().removeprefix(_FILE): msgspec.json.decode(data, type=SeededFile)
        for page in store.pages(store.keys.seeds)
        for field, data in page.items()
        if field.startswith(_FILE.encode())
    }


def put_files(store: Store, change: Change, changed: Mapping[str, SeededFile]) -> None:
    names, values = [_FILE + name for name in changed], list(map(codec.encode, changed.values()))
    change.writes.append(set_fields(store.keys.seeds, names, values))


def _labels_undone(example: Example) -> set[Label]:
    """Those from files, unless a later label stands, which seeding again must not overrule."""
    standing = [each for each in example.history if each.state == STANDING]
    latest = standing[-1].moment if standing else ""
    given = [each for each in example.history if each.is_from_file]
    undone = {e.label for e in given or example.history if e.state == UNDONE and e.moment > latest}
    # With no mark of which label was the file's, one that still stands may have been.
    return undone if given else undone - {each.label for each in standing}


def take_back(store: Store, change: Change) -> None:
    """Add to an undo's change that these rows may be seeded again."""
    names, numbers = change.state.names, change.state.names.numbers()
    undone: dict[str, set[tuple[int, ...]]] = {}
    texts: set[str] = set()
    own_ids: dict[str, str] = {}
    for example_id, example in change.examples.items():
        if example and (labels := _labels_undone(example)):
            old = change.before.examples[example_id]
            documents = {old.document, *(each.document for each in old.history if each.document)}
            texts.update(Digests.of(document).key for document in documents)
            own_ids[key_of_id(example_id)] = example_id
            undone[example_id] = {members(names.current(label)) for label in labels}

    def members_of(label: str | tuple[str, ...]) -> tuple[int, ...]:
        return members(as_set(numbers.get(name, NO_LABEL) for name in names_in(label)))

    found = {key: slots for key, slots in rows(store, [*own_ids, *texts]).items() if slots}
    for key, slots in found.items():
        for slot, said in slots.items():
            taken = undone.get(own_ids.get(key, slot), set())
            slots[slot] = [
                replace(each, is_undone=True)
                if taken and (each.label == ANY_LABEL or members_of(each.label) in taken)
                else each
                for each in said
            ]
    put_rows(store, change, found)
