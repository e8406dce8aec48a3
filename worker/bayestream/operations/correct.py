"""`correct`: make a text get this label, whether it is an example already or not."""

from itertools import islice

from msgspec.structs import replace

from bayestream.engine.batches import run_all
from bayestream.engine.requests import LABEL, LEARN, Condition, Outcome, Request, Result
from bayestream.errors import InvalidInput
from bayestream.model.answers import best_of
from bayestream.model.passed_over import REASONS
from bayestream.operations.inputs import Interpreter, Message
from bayestream.operations.labels import find_label
from bayestream.problems import problem
from bayestream.results import CorrectReport
from bayestream.store.change import Change
from bayestream.store.records import Example, plain_text, row_digest
from bayestream.store.redis.examples import scan
from bayestream.store.redis.store import RedisStore
from bayestream.text.documents import Document
from bayestream.text.limits import check_labels, check_sender
from bayestream.text.tags import Named, names_in

_MOST_SEARCHED = 100_000  # of the latest examples
_TELLING_LENGTH = 48  # Many subjects share a shorter text, such as "See attached".


def _copies(store: RedisStore, document: Document) -> dict[str, Example]:
    """The examples that have this very message, newest first. A text may come without its parts."""
    text, digest = plain_text(document.text), row_digest(document)
    is_told_by_text = not document.has_parts and len(text) >= _TELLING_LENGTH
    return {
        key: example
        for key, example, _ in islice(scan(store, newest_first=True), _MOST_SEARCHED)
        if not example.digest and plain_text(example.document.text) == text
        if is_told_by_text or row_digest(example.document) == digest
    }


def _is_same(store: RedisStore, held: Named | None, label: Named) -> bool:
    head = store.known()
    numbers = [{find_label(head, name) for name in names_in(each)} for each in (held or (), label)]
    return held is not None and numbers[0] == numbers[1]


def _all_or_nothing(results: list[Result], _: Change) -> None:
    """Or a refused label would leave its message waiting for review."""
    for each in results:
        if each.problem:
            raise InvalidInput(each.problem)
        if each.why:
            raise InvalidInput(problem("not_learned", reason=REASONS[each.why]))


def _relabel(store: RedisStore, copies: dict[str, Example], lesson: Request) -> list[str]:
    """Returns the ids that took the label. One that has come again with a new text does not."""
    relabel = replace(lesson, action=LABEL, only_if=Condition.HAS_THE_TEXT)
    requests = [replace(relabel, id=key, document=each.document) for key, each in copies.items()]
    results = run_all(store, requests, amend=_all_or_nothing)
    outcomes = zip(copies, results, strict=True)
    return [key for key, result in outcomes if result.outcome is not Outcome.STALE]


def correct(
    store: RedisStore, message: Message, given: object, by: str | None, yes: bool
) -> CorrectReport:
    store.existing()
    label, asked = check_labels(given), Interpreter(store).question(message)
    if not "".join(asked.document.values()).strip():
        raise InvalidInput(problem("blank_text"))
    own_id = f"tried-{row_digest(asked.document)[:16]}"
    lesson = Request(LEARN, own_id, asked.document, label, by=check_sender(by))
    copies = _copies(store, asked.document)
    names = store.known().state.names
    held = {each.label for each in copies.values()}
    agreeing = {each for each in held if _is_same(store, names.name_of(each), label)}
    contrary = {key: each for key, each in copies.items() if each.label not in agreeing}
    if len(contrary) > 1 and not yes:
        raise InvalidInput(problem("several_copies", examples=len(contrary)))
    if relabelled := _relabel(store, contrary, lesson):
        return {"ids": relabelled, "is_relabel": True}
    if copies and not contrary:
        (result,) = run_all(store, [replace(asked, is_kept=False)])
        if result.answer and _is_same(store, best_of(result.answer), label):
            newest = dict(islice(copies.items(), 1))
            return {"ids": _relabel(store, newest, lesson), "is_relabel": False}
    # A label on a kept answer is a correction, which the model follows at once.
    kept = replace(asked, id=own_id, is_kept=True, has_made_up_id=False)
    run_all(store, [kept, lesson], amend=_all_or_nothing)
    return {"ids": [own_id], "is_relabel": False}
