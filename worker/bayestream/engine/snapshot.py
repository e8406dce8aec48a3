"""Step one of a batch: read all that it may need. Only this step and the commit do any I/O."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, compress, count, islice
from typing import TypeVar

import msgspec

from bayestream.engine.featurisers import featuriser_of, name_vectors
from bayestream.engine.requests import ARRIVING, LABEL, PREDICT, Action, Request, only_takes_out
from bayestream.model.counts.cells import Found
from bayestream.quality.answer_log import AnswerLog
from bayestream.quality.audit import Audit
from bayestream.store import codec, erased
from bayestream.store.erased import Erased
from bayestream.store.head import Head
from bayestream.store.kept_message import KeptMessage
from bayestream.store.order_keys import direct_order_keys
from bayestream.store.past_decisions import PastDecisions
from bayestream.store.records import Records
from bayestream.store.store import Conflict, Store, Stored, Wanted
from bayestream.text.documents import NO_DOCUMENT, Document
from bayestream.text.features import Reading
from bayestream.text.passages import Note
from bayestream.text.tags import names_in

BATCH_SIZE = 5000
_ENCODED_BATCH_SIZE = 500  # A few seconds of work, far from being taken for a dead worker's.
_BATCH_BYTES = 512 * 1024
_BATCH_BYTES_TIMES_LABELS = 16 * 2**20  # Keeps a batch's table dense.

AUDIT_BLOB = "audit"
KIND_BLOBS = "kind:"
_NONE_ERASED = Erased()

Item = TypeVar("Item")


@dataclass(frozen=True)
class Prepared:
    head: Head  # as it was known then
    requests: Sequence[Request]
    reading: Reading


class Snapshot(msgspec.Struct, frozen=True):
    head: Head
    requests: Sequence[Request]  # as many as fit in one batch
    order_keys: Sequence[str]
    writes: bool
    records: Records
    reading: Reading
    found: Found
    kind_blobs: dict[str, bytes]
    audit: Audit | None
    name_vectors: Mapping[str, bytes]
    erased: Erased
    past_decisions: PastDecisions | None
    answer_log: AnswerLog


def batch_size(head: Head) -> int:
    return _ENCODED_BATCH_SIZE if head.settings.encoder else BATCH_SIZE


def batch_bytes(head: Head, labels: int = 0) -> int:
    """`labels` is how many the batch itself has, which matters to a young model."""
    labels = max(len(head.state.totals.labels), labels, 1)
    return min(_BATCH_BYTES, _BATCH_BYTES_TIMES_LABELS // labels)


def batch_length(head: Head, requests: Sequence[Request]) -> int:
    """How many of these make one batch. Never none."""
    requests, window = requests[: batch_size(head)], head.settings.window
    # The window is applied after each batch, so no prediction sees it more than a tenth too full.
    if window:
        last = len(before_next(requests, (each.label for each in requests), window // 10))
        requests = requests[: last + 1]
    sizes = list(accumulate([each.document.size for each in requests]))
    labels = {each.label for each in requests}
    budget = batch_bytes(head, len({name for label in labels for name in names_in(label)}))
    return bisect_right(sizes, budget) or len(requests[:1])


def _name_vectors(head: Head, requests: Sequence[Request], reading: Reading) -> Mapping[str, bytes]:
    if not reading.featuriser.encoding or only_takes_out(requests):
        return {}
    return name_vectors(reading.featuriser, head.settings.labels)


def prepare(head: Head, requests: Sequence[Request], earlier: Prepared | None = None) -> Prepared:
    """The costly part of the first batch of these. It needs no lock, so it can be done ahead."""
    featuriser, requests = featuriser_of(head), requests[: batch_length(head, requests)]
    documents = [each.document for each in requests if each.document is not NO_DOCUMENT]
    if earlier and earlier.reading.featuriser is featuriser:
        reading = earlier.reading
    else:
        reading = Reading(featuriser)
    reading.add(documents, {each.document: each.vector for each in requests if each.vector})
    reading.texts()
    _name_vectors(head, requests, reading)
    return Prepared(head, requests, reading)


def _read_records(reading: Reading, requests: Sequence[Request], records: Records) -> None:
    """Add the stored documents that these requests may take out or learn."""
    documents: list[Document] = []
    vectors: dict[Document, bytes] = {}
    learned: list[tuple[Document, Note]] = []
    for request in requests:
        if request.action is LABEL and (answer := KeptMessage.of(records, request.id).answer):
            documents.append(answer.document)
            if answer.vector:
                vectors[answer.document] = answer.vector
        example = records.examples.get(request.id)
        if not (example and example.label) or request.action in (Action.RELEASE, Action.TO_BACKLOG):
            continue
        if example.digest:  # Only a request that brings the text can take it out.
            brought = [request.document]
            if answer := KeptMessage.of(records, request.id).answer:
                brought.append(answer.document)
            learned += [(each, example.trace.passages) for each in brought if example.has(each)]
            continue
        learned.append((example.document, example.trace.passages))
        if example.trace.vector:
            vectors[example.document] = reading.featuriser.tag + example.trace.vector
        if request.selection or request.action is Action.RERANK:
            documents += [each.document for each in example.history if each.document]
    reading.add(documents, vectors)
    for document, note in learned:
        reading.add_as_learned(document, note)


def before_next(items: Sequence[Item], counted: Iterable[object], served: int) -> Sequence[Item]:
    """Cut a list where a batch was cut. Of the items that count, it had room for `served`."""
    return items[: next(islice(compress(count(), counted), served, None), None)]


def take_snapshot(
    store: Store,
    prepared: Prepared,
    waits: bool = True,
    commits: bool = True,
    is_current: bool = False,
) -> Snapshot:
    """Takes the lock if any request writes and `commits`, so call it inside `store.retrying`.

    `is_current` says that the prepared head is the latest, and that nothing was ever erased.
    """
    known, requests, reading = prepared.head, prepared.requests, prepared.reading
    ids = [request.id for request in requests if request.action is not PREDICT]
    is_direct = bool(requests) and not requests[0].order_key
    keeps = is_direct and any(request.is_kept for request in requests)
    wanted = Wanted(ids, batch_bytes(known), clock=is_direct and bool(ids or keeps), waits=waits)
    if reading.featuriser.encoding and any(
        each.action is LABEL or each.selection for each in requests
    ):
        # Their texts are in the records, and should be encoded before others have to wait.
        _read_records(reading, requests, store.read(Wanted(ids, wanted.budget)).records)
        reading.texts()
    if ids and commits:
        stored = store.lock(wanted)
    elif ids or wanted.clock or not is_current:
        stored = store.read(wanted)
    else:
        stored = Stored(known)
    records = stored.records
    if records.served < len(ids):
        requests = before_next(
            requests, (r.action is not PREDICT for r in requests), records.served
        )
    if stored.head is not known and (
        featuriser_of(stored.head) is not reading.featuriser
        or stored.head.settings.window != known.settings.window
        or batch_bytes(stored.head) < batch_bytes(known) // 2
    ):
        raise Conflict
    if records.examples or records.answers or records.backlog:
        _read_records(reading, requests, records)

    head = stored.head
    found = store.find(head, reading.texts().features.keys)
    if wanted.clock:
        order_keys = direct_order_keys(stored.now, stored.last_entry, head.version, len(requests))
    else:
        order_keys = [request.order_key for request in requests]
    audit = read_audit(store, head) if ids and AUDIT_BLOB in head.state.blobs else None
    blobs = read_kind_blobs(store, head)
    names = _name_vectors(head, requests, reading)
    return Snapshot(
        head=head,
        requests=requests,
        order_keys=order_keys,
        writes=bool(ids),
        records=records,
        reading=reading,
        found=found,
        kind_blobs=blobs,
        audit=audit,
        name_vectors=names,
        erased=_erased_among(store, head, requests) if stored.has_erased else _NONE_ERASED,
        past_decisions=_past_decisions(store, stored, requests),
        answer_log=stored.answer_log,
    )


def _erased_among(store: Store, head: Head, requests: Sequence[Request]) -> Erased:
    has_machines = bool(head.settings.machines)
    arriving = [
        each
        for each in requests
        if each.action in ARRIVING or (each.action is PREDICT and each.is_to_keep(has_machines))
    ]
    by_text = (each.document for each in arriving if each.document is not NO_DOCUMENT)
    return erased.among(store, (each.id for each in arriving), by_text)


def _past_decisions(
    store: Store, stored: Stored, requests: Sequence[Request]
) -> PastDecisions | None:
    """Of the examples that leave, and of the rows that may come in their place."""
    if requests and requests[0].action in (Action.EXPIRE, Action.RELEASE):
        return PastDecisions(store, (each.id for each in requests))
    if stored.has_past_decisions and (ids := [each.id for each in requests if each.is_from_file]):
        return PastDecisions(store, ids)
    return None


def read_audit(store: Store, head: Head) -> Audit:
    return codec.decode_audit(store.cache.blobs(head.state, [AUDIT_BLOB]).get(AUDIT_BLOB))


def head_and_audit(store: Store) -> tuple[Head, Audit]:
    """As they are now. It reads again if a writer replaces the audit in between."""

    def read() -> tuple[Head, Audit]:
        head = store.current()
        return head, read_audit(store, head)

    return store.retrying(read)


def read_kind_blobs(store: Store, head: Head) -> dict[str, bytes]:
    names = [name for name in head.state.blobs if name.startswith(KIND_BLOBS)]
    blobs = store.cache.blobs(head.state, names) if names else {}
    return {name.removeprefix(KIND_BLOBS): data for name, data in blobs.items()}
