"""Labels that come after their message's answer, and so may have been given because of it."""

from collections.abc import Sequence
from typing import NamedTuple

from bayestream.engine.draft import Draft
from bayestream.engine.scorer import Scorer
from bayestream.model.kinds.base import Lesson, Scores
from bayestream.model.labels import NO_LABEL, Label
from bayestream.quality.answer_log import AnswerLog
from bayestream.quality.burst_guard import GivenLabel
from bayestream.quality.reliability import bin_of
from bayestream.quality.traffic import LateLabel
from bayestream.store.records import KeptPrediction, LabelEvent, marks_of_answers

_EVEN = 0.5


class _Late(NamedTuple):
    lesson: Lesson
    given: GivenLabel
    event: LabelEvent
    kept: KeptPrediction


class LateLabels:
    """Those of one batch. `questions` are the records of its own predictions, in their order."""

    def __init__(
        self,
        draft: Draft,
        scorer: Scorer,
        questions: Sequence[KeptPrediction | None],
        least_confidence: float | None,
    ) -> None:
        self._draft, self._scorer, self._least_confidence = draft, scorer, least_confidence
        self._late = {
            place: _Late(draft.lessons[place], note.given, note.event, note.answer)
            for place, note in enumerate(draft.notes)
            if note.answer and note.answer.number and note.given and note.event
        }
        self._biases: dict[int, float] = {}  # by place among the lessons
        if self._late:
            self._questions = {id(kept): place for place, kept in enumerate(questions)}
            self._least_bias = draft.state.figures.traffic.least_bias()
            # With no threshold yet, every message is left to a person, even if it gets no tags.
            if scorer.awaits_threshold:
                self._least_bias = 1.0

    def _answers(self, late: list[_Late], scores: Scores, asked: Sequence[int]) -> list[Label]:
        """A question of this very batch has been scored by now, but not yet answered."""
        given = {id(each.kept): each.kept.given for each in late}
        if own := [key for key in given if key in self._questions]:
            of_own = scores[[asked[self._questions[key]] for key in own]]
            ranking = self._scorer.rank(of_own, 1, self._least_confidence)
            guesses = ranking.guesses(self._scorer.kind.counts.labels)
            given |= {key: answer for key, (_, answer) in zip(own, guesses, strict=True)}
        return [self._draft.names.current(given[id(each.kept)] or NO_LABEL) for each in late]

    def weigh(self, scores: Scores, asked: Sequence[int], first: int, span: range) -> None:
        """Tell each of the next lessons its answer, and how biased such labels are."""
        places = [place for place in range(first, first + len(span)) if place in self._late]
        if not places:
            return
        kind, state = self._scorer.kind, self._draft.state
        late = [self._late[place] for place in places]
        log = scores.log[:, [span[place - first] for place in places]]
        answers = self._answers(late, scores, asked)
        of_answers = kind.probabilities_of(log, answers).tolist()
        for number, (lesson, given, _, _) in enumerate(late):
            given.answer = answers[number]
            if given.is_in_burst:
                continue
            if given.answer and lesson.origin.calibrates:
                # The textbook model is sure of everything, so its probability would say nothing.
                probability = _EVEN if kind.words_only else of_answers[number]
                state.figures.bias.see(probability, is_right=given.answer == given.label)
            self._biases[places[number]] = bias = state.figures.bias.ratio(self._least_bias)
            lesson.came_after(given.answer, bias, given.is_spread)

    def count(self, log: AnswerLog) -> None:
        """Once the batch's own predictions have their answers."""
        labels, delays = [], []
        for place, (_, given, event, kept) in self._late.items():
            if not kept.best:
                continue
            event.late = LateLabel(
                number=kept.number,
                bin=bin_of(kept.confidence or 0),
                was_answered=bool(kept.given),
                is_right=self._draft.names.current(kept.best) == given.label,
                bias_percent=round(100 * self._biases.get(place, 1)),
                is_in_burst=given.is_in_burst,
                is_spread=given.is_spread,
            )
            labels.append(event.late)
            if not (event.late.is_right or given.is_in_burst or event.seen):
                delays.append(given.last_answer - kept.number)
        own = marks_of_answers(self._draft.answers.values())
        self._draft.state.figures.traffic.record(log, own, labels, delays)

    def __bool__(self) -> bool:
        return bool(self._late)
