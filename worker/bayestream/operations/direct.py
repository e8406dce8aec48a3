"""Learning and predicting with no worker."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

import msgspec
from msgspec.structs import replace

from bayestream.declaring import whole_number
from bayestream.engine.batches import run_all
from bayestream.engine.requests import AnswerOptions, Outcome, Request, Result
from bayestream.errors import InvalidInput, Stale, UnknownId
from bayestream.files.options import Row
from bayestream.model.passed_over import REASONS, Why
from bayestream.model.settings import check_confidence
from bayestream.operations.examples import text_parts
from bayestream.operations.inputs import Interpreter, Message, each_row, listed
from bayestream.problems import at, followed_by, problem
from bayestream.results import LearnedIds, PassedOver, PredictionJson
from bayestream.store.redis.store import RedisStore
from bayestream.store.redis.streams import count_passed_over
from bayestream.text.documents import NO_DOCUMENT
from bayestream.text.limits import check_id

_ERRORS = {Outcome.UNKNOWN: UnknownId, Outcome.STALE: Stale}


def _refusal(request: Request, result: Result) -> InvalidInput | None:
    if result.problem:
        return _ERRORS.get(result.outcome, InvalidInput)(result.problem)
    if result.why is Why.ERASED and request.document is NO_DOCUMENT:
        return UnknownId(problem("unknown_id.erased", reason=REASONS[Why.ERASED]))
    return None


def change(store: RedisStore, requests: Sequence[Request]) -> list[PassedOver]:
    """Raises for the first that is refused, once the others are done."""
    results = run_all(store, requests)
    count_passed_over(store, (each.why for each in results))
    refusals = list(map(_refusal, requests, results))
    for row, refusal in enumerate(refusals):
        if refusal is None:
            continue
        error = type(refusal)
        if len(requests) == 1:
            raise error(at(requests[row].id, refusal.problem))
        done = problem("partly_learned", learned=refusals.count(None), rows=len(requests))
        raise error(followed_by(at(f"row {row}", refusal.problem), done))
    return [
        PassedOver(id=request.id, reason=str(result.why), message=REASONS[result.why])
        for request, result in zip(requests, results, strict=True)
        if result.why
    ]


def change_one(store: RedisStore, request: Request) -> PassedOver | None:
    return next(iter(change(store, [request])), None)


def _beside(examples: list[Any], name: str, values: Iterable[Any] | None) -> list[Any]:
    if values is None:
        return examples
    values = listed(values, f"{name}s")
    if len(values) != len(examples):
        raise InvalidInput(
            problem(
                "invalid_argument.unequal_lists",
                examples=len(examples),
                count=len(values),
                what=f"{name}s",
            )
        )

    def joined(example: Any, value: Any) -> Any:
        if isinstance(example, Row):
            return example._replace(**{name: value})
        if isinstance(example, tuple | list):
            example = dict(zip(("text", "label"), example, strict=False))
        elif not isinstance(example, Mapping):
            example = {"text": example}
        return {**example, name: value}

    return list(map(joined, examples, values))


def learn_many(
    store: RedisStore,
    examples: Iterable[Any],
    labels: Iterable[Any] | None = None,
    ids: Iterable[Any] | None = None,
    by: str | None = None,
) -> LearnedIds:
    interpreter = Interpreter(store)
    rows = _beside(interpreter.examples(examples), "label", labels)
    rows = _beside(rows, "id", ids)
    requests = each_row(rows, lambda row: interpreter.lesson(row, by))
    learned = LearnedIds(request.id for request in requests)
    learned.passed_over = change(store, requests)
    return learned


def predict_many(
    store: RedisStore,
    messages: Iterable[Message],
    top: int,
    min_confidence: float | None,
    explain: bool = False,
    id: str | None = None,
) -> list[PredictionJson]:
    """`id` is for a single message."""
    least = None if min_confidence is None else check_confidence(min_confidence)
    options = AnswerOptions(whole_number("top", top, 0), least, explain)
    requests = each_row(listed(messages), Interpreter(store).question)
    if id is not None:
        requests = [replace(requests[0], id=check_id(id), is_kept=True, has_made_up_id=False)]
    answers: list[PredictionJson] = []
    results = run_all(store, requests, options)
    count_passed_over(store, [each.why for each in results])
    for request, result in zip(requests, results, strict=True):
        if refusal := result.problem:
            raise InvalidInput(at(f"row {len(answers)}", refusal) if len(requests) > 1 else refusal)
        answer = cast(PredictionJson, result.answer)  # A question that is not refused has one.
        if request.meta is not None:
            answer["meta"] = msgspec.json.decode(request.meta)
        if explain:
            answer["text_parts"] = text_parts(request.document.text)  # type: ignore[typeddict-unknown-key]
        answers.append(answer)
    return answers
