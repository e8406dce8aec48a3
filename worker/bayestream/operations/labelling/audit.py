"""Drawing the audit, and judging it by the model as it is now."""

import heapq
from collections.abc import Container
from contextlib import suppress
from statistics import fmean

from msgspec.structs import replace

from bayestream.connection.failures import Forbidden, OutOfMemory, WritesRefused
from bayestream.engine.batches import run_all
from bayestream.engine.held_out import held_out_answers
from bayestream.engine.history import true_label
from bayestream.engine.live_figures import store_audit
from bayestream.engine.requests import AnswerOptions, question
from bayestream.engine.snapshot import head_and_audit, read_audit
from bayestream.model.answers import MOST_LIKELY, best_of, sureness
from bayestream.model.labels import NO_LABEL, Label, LabelNames, numbered
from bayestream.operations.labelling.samples import RECENT, within
from bayestream.quality.audit import MOST_DRAWS, Audit, Draw
from bayestream.quality.reliability import LEAST_COUNTED
from bayestream.store.change import Change
from bayestream.store.head import Head
from bayestream.store.kept_message import KeptMessage
from bayestream.store.records import sample_rank
from bayestream.store.redis import predictions
from bayestream.store.redis.store import RedisStore

AUDIT_EVERY = 4  # items
_MOST_OFFERS = 3  # of a draw that people keep passing over
_COMPARED, _FEWEST_COMPARED = 500, 50  # messages beside the draws
_BEST = AnswerOptions(top=MOST_LIKELY)
_GROWTH = 1.05  # of the model, after which the stored draws are judged again


def _usual_confidence(store: RedisStore, audit: Audit) -> float | None:
    """Of today's answers to the next ranks, which are as random as the draws."""
    lowest = _lowest_ranked(store, store.known(), MOST_DRAWS + _COMPARED)
    others = predictions.read(store, [key for key in lowest if key not in audit.draws])
    some = within(others, lambda each: each.as_it_came.document.size, _COMPARED)
    asked = run_all(store, [question(each.as_it_came) for each in some if not each.label], _BEST)
    learned = held_out_answers(store, [each.id for each in some if each.label]).values()
    answers = [*(each.answer for each in asked), *(answer for _, answer in learned)]
    given = [sureness(each) for each in answers if each and "reason" not in each]
    return fmean(given) if len(given) >= _FEWEST_COMPARED else None


def judged_today(store: RedisStore, audit: Audit) -> Audit:
    """Each labelled draw has the answer of today's model, without that example."""
    labelled = [key for key, draw in audit.draws.items() if draw.truth]
    if not labelled:
        return audit
    answers, state = held_out_answers(store, labelled), store.known().state
    numbers, draws = state.names.numbers(), dict(audit.draws)
    for key, (_, answer) in answers.items():
        shares = {numbers.get(name, NO_LABEL): p for name, p in answer["probabilities"].items()}
        likely = {number: share for number, share in shares.items() if share >= LEAST_COUNTED}
        draws[key] = replace(
            draws[key],
            best=numbered(numbers, best_of(answer) or "") or NO_LABEL,
            was_answered="reason" not in answer,
            confidence=sureness(answer),
            likely=likely if "labels" in answer else None,
        )
    return Audit(draws, state.all_lessons, _usual_confidence(store, audit))


def judge_again(store: RedisStore) -> None:
    """And store that, since a target precision may rest on it. Only the storing takes the lock."""
    _, audit = head_and_audit(store)
    if (today := judged_today(store, audit)) != audit:
        store.update(lambda c: store_audit(c, read_audit(store, c.parent).judged_as(today)))


def judge_if_grown(store: RedisStore) -> None:
    head, audit = head_and_audit(store)
    if head.state.all_lessons > audit.judged * _GROWTH:
        judge_again(store)


def _lowest_ranked(store: RedisStore, head: Head, most: int) -> list[str]:
    """Among the latest predictions, and as much of the backlog as those leave room for."""
    ranks: dict[str, float] = {
        key: sample_rank(key) for key in predictions.latest_ids(store, RECENT)
    }
    if (room := RECENT - len(ranks)) and (rows := predictions.backlog_length(store)):
        waiting, thinning = head.state.backlog.rows, max(rows / room, 1)
        for stretch in (range(min(waiting, most)), range(waiting, waiting + most)):
            ranks = {key: sample_rank(key) * thinning for key in store.backlog_ids(stretch)} | ranks
    return heapq.nsmallest(most, ranks, key=ranks.__getitem__)


def _truth(message: KeptMessage, names: LabelNames) -> Label | None:
    """None until someone has looked at this very message."""
    if message.label and message.example:
        return true_label(message.example, names) or None
    return message.label


def _drawn(
    audit: Audit, ranked: list[KeptMessage], unavailable: Container[str], wanted: int, head: Head
) -> tuple[Audit, list[str]]:
    """The audit as it is now, and the draws to offer.

    Every message has a sample rank, fixed by chance, and the lowest are drawn. One that already
    has its label counts too: leaving those out would leave the sure ones in.
    """
    draws, offered, lesson = dict(audit.draws), list[str](), head.state.lessons
    for each in ranked:
        answer, draw = each.as_it_came, draws.get(each.id)
        if draw is None or draw.order_key != answer.order_key:
            if len(offered) >= wanted:
                break
            may_be_answered = answer.given != NO_LABEL
            draw = Draw(
                answer.order_key,
                answer.best,
                was_answered=may_be_answered,
                confidence=answer.confidence or 0,
            )
        if (truth := _truth(each, head.state.names)) is not None:
            draw = replace(draw, truth=truth)
        elif len(offered) < wanted and each.id not in unavailable:
            draw = replace(draw, offers=draw.offers + (draw.lesson != lesson), lesson=lesson)
            if draw.offers <= _MOST_OFFERS:
                offered.append(each.id)
        draws[each.id] = draw
    lowest = {each.id for each in ranked}
    for key in [key for key in draws if key not in lowest][: max(len(draws) - MOST_DRAWS, 0)]:
        del draws[key]
    return replace(audit, draws=draws), offered


def audit_items(store: RedisStore, unavailable: Container[str], sitting: int) -> list[str]:
    """The draws for a sitting of so many items. A server that takes no write gives none."""
    head = store.current()
    if not head.exists or head.awaits_upgrade:  # Only looking must not make or upgrade a model.
        return []
    ranked = list(predictions.read(store, _lowest_ranked(store, head, MOST_DRAWS)))

    def step() -> list[str]:
        head = store.lock().head
        before = read_audit(store, head)
        wanted = (sitting + head.state.lessons % AUDIT_EVERY) // AUDIT_EVERY
        audit, offered = _drawn(before, ranked, unavailable, wanted, head)
        if audit != before and head.exists:
            store_audit(change := Change.to(head), audit)
            store.commit(change)
        return offered

    with suppress(Forbidden, OutOfMemory, WritesRefused):
        judge_if_grown(store)
        return store.retrying(step) if ranked else []
    return []
