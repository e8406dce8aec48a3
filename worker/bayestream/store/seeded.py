"""What the files that were seeded last said. It has digests and labels, never a text or its id."""

from collections.abc import Iterable, Mapping
from hashlib import blake2b
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from bayestream.errors import Damaged
from bayestream.model.labels import NO_LABEL, as_set, members
from bayestream.store import codec
from bayestream.store.change import Change
from bayestream.store.records import (
    FORGOT,
    STANDING,
    UNDONE,
    Example,
    LabelEvent,
    removal_key,
    row_digest,
)
from bayestream.store.store import Store
from bayestream.store.writes import set_fields
from bayestream.text.documents import Document
from bayestream.text.tags import names_in

ANY_LABEL = ""  # where it is not known which label the file gave
OWN_ID = ""  # stands for the id of a row that has one, which its key already holds
UNKNOWN_SOURCE = ""  # of what was recovered from the examples of an earlier format
OF_FOLDERS = "folders"  # They and mailboxes are one source, because a mail moves between them.
OF_MESSAGES = "messages"  # Single mails and a model's own examples, which are no file's word.
_FILE, _EDITION, _MADE_BY = "file:", "edition:", "made_by:key"
_KEY_LENGTH, _TEXT_LENGTH = 20, 12

Names = str | tuple[str, ...]  # a label or a set


class SeededRow(msgspec.Struct, array_like=True, omit_defaults=True, frozen=True, gc=False):
    """What one source last said of an example."""

    source: str
    label: Names
    text: str = ""  # a digest, if the row is known by its id
    parts: str = ""  # a digest of its fields and attributes, if it has any
    is_undone: bool = False
    is_guess: bool = False
    earlier: tuple[Names, ...] = ()  # the other labels that this source has given, the latest last
    vouched: Names | None = None  # its label, before a copy of an earlier version gave another


# A row's key is a digest of its id, or else of its text. Under that key, each example that such
# rows made lists what each source last said of it, the latest source last. The examples go by the
# ids that they were given, or by OWN_ID if the row had one.
SeededExamples = dict[str, list[SeededRow]]
_decode_examples = msgspec.json.Decoder(SeededExamples).decode


class SeededFile(msgspec.Struct, frozen=True):
    source: str  # the same for all versions of one file, whatever their names
    rows: int
    digest: str = ""
    has_ids: bool = False
    sample: dict[str, str] = {}  # a few of its texts' digests, each with its row's key
    edition: str = ""  # a digest of its rows, in any order


class Edition(msgspec.Struct, array_like=True, frozen=True):
    """Where some rows were first seeded, so that they are known when they have moved."""

    source: str
    place: str  # a digest


class Digests(NamedTuple):
    """Of a row's content. Without a text, its fields are its text."""

    key: str  # if it has no id
    text: str
    parts: str

    @classmethod
    def of(cls, document: Document) -> "Digests":
        if not (document.fields or document.attributes):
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


def rows(store: Store, keys: Iterable[str]) -> dict[str, SeededExamples]:
    keys = list(dict.fromkeys(keys))
    found = zip(keys, store.fields(store.keys.seeded_rows, keys), strict=True)
    try:
        return {key: _decode_examples(data) if data else {} for key, data in found}
    except codec.MALFORMED:
        raise Damaged("its record of the seeded rows cannot be read") from None


def _short(said: SeededRow) -> SeededRow | tuple[str, Names, str, str]:
    """Nearly every row has only these, and the encoder would write the other defaults too."""
    if said.is_undone or said.is_guess or said.earlier or said.vouched is not None:
        return said
    return said.source, said.label, said.text, said.parts


def put_rows(store: Store, change: Change, changed: Mapping[str, SeededExamples]) -> None:
    values = [
        codec.encode({example_id: list(map(_short, said)) for example_id, said in examples.items()})
        for examples in changed.values()
    ]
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


def edition(store: Store, digest: str) -> Edition | None:
    (data,) = store.fields(store.keys.seeds, [_EDITION + digest])
    return msgspec.json.decode(data, type=Edition) if data else None


def put_editions(store: Store, change: Change, new: Mapping[str, Edition]) -> None:
    names, values = [_EDITION + name for name in new], list(map(codec.encode, new.values()))
    change.writes.append(set_fields(store.keys.seeds, names, values))


def put_maker(store: Store, change: Change, retry_key: str) -> None:
    """Of the seeding that makes the model."""
    change.writes.append(set_fields(store.keys.seeds, [_MADE_BY], [_digest_of_key(retry_key)]))


def was_made_by(store: Store, retry_key: str) -> bool:
    return store.fields(store.keys.seeds, [_MADE_BY]) == [_digest_of_key(retry_key)]


def _digest_of_key(retry_key: str) -> bytes:
    return codec.encode(key_of_id(ascii(retry_key)))


def _undone_on_top(example: Example) -> list[LabelEvent]:
    """Those below a label that stands stay as they are, since no seeding must overrule that."""
    past = example.history
    in_force = max((n for n, each in enumerate(past) if each.state == STANDING), default=-1)
    return [each for each in past[in_force + 1 :] if each.state == UNDONE]


def _is_open_to_rows(example: Example) -> bool:
    """Then the rows that an undone label had kept out should have their turn."""
    return all(each.is_machine for each in example.history if each.state in (STANDING, FORGOT))


def take_back(store: Store, change: Change) -> None:
    """Add to an undo's change that these rows may be seeded again."""
    names = change.state.names
    numbers = names.numbers()
    examples = {key: each for key, each in change.examples.items() if each and _undone_on_top(each)}
    own_ids = {key_of_id(key): key for key in examples}
    texts: set[str] = set()
    for key in examples:
        old = change.before.examples[key]
        documents = {old.document, *(each.document for each in old.history if each.document)}
        texts.update(Digests.of(document).key for document in documents)

    def is_undone(said: SeededRow, example: Example, is_recovered: bool) -> bool:
        if _is_open_to_rows(example) and not said.is_guess:
            return True
        # An earlier format has no mark of which labels were a file's.
        undone = [each for each in _undone_on_top(example) if each.is_from_file or is_recovered]
        labels = {members(names.current(each.label)) for each in undone}
        own = members(as_set(numbers.get(name, NO_LABEL) for name in names_in(said.label)))
        return bool(undone) and (said.label == ANY_LABEL or own in labels)

    found = {key: record for key, record in rows(store, [*own_ids, *texts]).items() if record}
    for key, record in found.items():
        for example_id, said in record.items():
            if example := examples.get(own_ids.get(key, example_id)):
                is_recovered = any(each.source == UNKNOWN_SOURCE for each in said)
                for n, each in enumerate(said):
                    if is_undone(each, example, is_recovered):
                        said[n] = replace(each, is_undone=True)
    put_rows(store, change, found)
