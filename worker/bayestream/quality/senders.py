"""Follows each sender's late labels, for as long as they may be those of a broken mapping.

Such a stretch is a suspect burst of all that sender's labels. Its lead grows with each label that
follows the sender's rule so far, so an ordinary sender's soon ends.
"""

from collections.abc import Mapping, Sequence

from bayestream.model.labels import NO_LABEL
from bayestream.quality.burst_guard import GivenLabel
from bayestream.quality.mappings import Pairs
from bayestream.quality.suspect_bursts import SuspectBurst, SuspectBursts

_FIRST_LEAD, _FOLLOWS_THE_RULE, _BREAKS_THE_RULE, _AGREES = 4.0, 1.0, -1.0, -2.0
_OPENING = 3  # labels. A mistake and then a right answer is how any sender starts.
_MOST_REPEATS = 100  # A mapping would have shown by then.
_JUDGED_EVERY = 5  # labels
_MOST_SENDERS = 8


def follow_senders(
    bursts: SuspectBursts, labels: Sequence[GivenLabel], examples: Mapping[int, int]
) -> None:
    """`examples` has how many each label has."""
    going = {each.by: each for each in bursts.going(are_mappings=True)}
    started = []
    for given in labels:
        if given.by not in going:
            if not (given.answer_number and (pair := _pair_of(given)) and pair[0] != pair[1]):
                continue
            _make_room(going)
            going[given.by] = _started_by(given)
            started.append(going[given.by])
        burst = going[given.by]
        _see(burst, given)
        if burst.is_over:
            burst.pairs = Pairs()
            del going[given.by]
        elif not burst.number and _is_a_mapping(burst.pairs, examples):
            bursts.give_number(burst)
    bursts.keep(started)


def _is_a_mapping(pairs: Pairs | None, examples: Mapping[int, int]) -> bool:
    return bool(pairs and pairs.labels % _JUDGED_EVERY == 0 and pairs.are_a_mapping(examples))


def _pair_of(given: GivenLabel) -> tuple[int, int] | None:
    """A late label's answer, and the label. Sets have no such pair."""
    answer, label = given.answer or given.best, given.label
    if given.is_late and answer and isinstance(answer, int) and isinstance(label, int):
        return answer, label
    return None


def _started_by(given: GivenLabel) -> SuspectBurst:
    return SuspectBurst(
        label=NO_LABEL,
        by=given.by,
        step=_FOLLOWS_THE_RULE,
        since=given.order_key,
        until=given.order_key,
        first_ms=0,
        last_ms=0,
        last_lesson=given.lesson,
        lead=_FIRST_LEAD,
        pairs=Pairs(),
    )


def _see(burst: SuspectBurst, given: GivenLabel) -> None:
    burst.unsure += 1
    burst.last_lesson = given.lesson
    if not ((pairs := burst.pairs) and (pair := _pair_of(given))):
        return
    answer, label = pair
    expected = pairs.expected(answer)
    pairs.add(answer, label, given.answer_number)
    if label == answer:
        burst.add_lead(_AGREES if pairs.labels > _OPENING else -burst.lead)
    elif expected:
        burst.add_lead(_FOLLOWS_THE_RULE if label == expected else _BREAKS_THE_RULE)
    burst.best_lead = max(burst.best_lead, burst.lead)
    burst.is_over |= not burst.number and pairs.repeats > _MOST_REPEATS
    follows = label != answer and expected in (None, label)
    if follows and burst.lead >= burst.best_lead - _FIRST_LEAD:
        burst.reach(given)


def _make_room(going: dict[str | None, SuspectBurst]) -> None:
    """The head must stay small, so only the likeliest senders are followed."""
    followed = [each for each in going.values() if not each.number]
    if len(followed) >= _MOST_SENDERS:
        least = min(followed, key=lambda each: (each.lead, each.last_lesson))
        least.is_over = True
        del going[least.by]
