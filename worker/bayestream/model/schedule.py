"""Run a batch's predictions, lessons and retractions in order, in as few array passes as can be."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from bayestream.model.blend import Blend
from bayestream.model.boosted import Boosted
from bayestream.model.classic import Classic
from bayestream.model.kind import Kind, Lesson, Scores
from bayestream.model.settings import Settings
from bayestream.model.texts import Reading
from bayestream.model.workspace import Workspace

KIND_NAMED: dict[str, type[Kind]] = {"classic": Classic, "boosted": Boosted}
_MOST_LESSONS_PER_PASS = 256


def start_kind(settings: Settings, blend: Blend, space: Workspace) -> Kind:
    return Classic(space, settings.alpha) if settings.kind == "classic" else Boosted(space, blend)


@dataclass(slots=True)
class _Round:
    """Predictions, then retractions, then lessons. Each text is numbered in that order."""

    questions: list[str] = field(default_factory=list)
    retractions: list[Lesson] = field(default_factory=list)
    lessons: list[Lesson] = field(default_factory=list)
    rehearsal: bool = False


class Schedule:
    def __init__(self) -> None:
        self._rounds = [_Round()]
        self._in_round: set[int] = set()
        self.changes_counts = False

    def _next_round(self) -> _Round:
        self._rounds.append(_Round())
        self._in_round.clear()
        return self._rounds[-1]

    def ask(self, text: str) -> None:
        current = self._rounds[-1]
        if current.lessons or current.retractions:
            current = self._next_round()
        current.questions.append(text)

    def teach(self, lesson: Lesson) -> None:
        self._rounds[-1].lessons.append(lesson)
        self._in_round.add(id(lesson))
        self.changes_counts = True

    def retract(self, lesson: Lesson) -> None:
        current = self._next_round() if id(lesson) in self._in_round else self._rounds[-1]
        current.retractions.append(lesson)
        self.changes_counts = True

    def rehearse(self, old: list[Lesson], new: list[Lesson]) -> None:
        """Take examples out and learn them again, so that none is scored on its own counts."""
        self._rounds += [_Round([], old, new, rehearsal=True), _Round()]
        self.changes_counts = True

    def readings(self) -> list[Reading]:
        readings = []
        for current in self._rounds:
            readings += [(text, False) for text in current.questions]
            readings += [(each.text, True) for each in current.retractions + current.lessons]
        return readings

    def labels(self) -> Iterator[str]:
        """Every label whose cells the batch may write."""
        for current in self._rounds:
            for lesson in current.lessons:
                yield lesson.label
            for lesson in current.retractions:
                yield from (lesson.label, *lesson.misses)

    def run(self, kind: Kind) -> tuple[Scores, Scores]:
        """The scores of the questions, and those that the lessons had before they were learned."""
        space = kind.space
        result = Scores(
            np.full((len(space.labels), len(space.texts)), -np.inf),
            np.zeros(len(space.texts), np.bool_),
        )

        def score(start: int, stop: int) -> Scores | None:
            if start == stop or np.count_nonzero(space.documents) < 2:
                return None
            scores = kind.score(range(start, stop))
            result.log[:, start:stop] = scores.log
            result.has_known_word[start:stop] = scores.has_known_word
            return scores

        asked: list[int] = []
        taught: list[int] = []
        position = 0
        for current in self._rounds:
            unscored, position = position, position + len(current.questions)
            asked += range(unscored, position)
            if current.retractions:
                score(unscored, position)
                unscored = position + len(current.retractions)
                kind.unlearn(range(position, unscored), current.retractions)
                position = unscored
            done = 0
            while done < len(current.lessons):
                # Lessons of one pass do not see each other, so passes are short on a young model.
                size = min(int(space.documents.sum()) // 8 + 1, _MOST_LESSONS_PER_PASS)
                lessons = current.lessons[done : done + size]
                span = range(position, position + len(lessons))
                kind.learn(span, lessons, score(unscored, span.stop), current.rehearsal)
                taught += span
                done += size
                unscored = position = span.stop
            score(unscored, position)
        kind.finish()
        if not self.changes_counts:
            return result, Scores(result.log[:, :0], result.has_known_word[:0])
        return (
            Scores(result.log[:, asked], result.has_known_word[asked]),
            Scores(result.log[:, taught], result.has_known_word[taught]),
        )
