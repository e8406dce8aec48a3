"""Run a batch's predictions, lessons and retractions in order, in as few array passes as can be."""

from dataclasses import dataclass, field

import numpy as np

from bayestream.model.kinds.base import Kind, Lesson, Scores

_MOST_LESSONS_PER_PASS = 256


@dataclass(slots=True)
class _Round:
    """Predictions, then retractions, then lessons. Each text is numbered in that order."""

    questions: list[int] = field(default_factory=list)
    retractions: list[Lesson] = field(default_factory=list)
    lessons: list[Lesson] = field(default_factory=list)


class Schedule:
    def __init__(self) -> None:
        self._rounds = [_Round()]
        self._traces_of_round: set[int] = set()
        self.changes_counts = False

    def next_round(self) -> _Round:
        """What follows sees all that came before."""
        self._rounds.append(_Round())
        self._traces_of_round.clear()
        return self._rounds[-1]

    def ask(self, text: int) -> None:
        current = self._rounds[-1]
        if current.lessons or current.retractions:
            current = self.next_round()
        current.questions.append(text)

    def teach(self, lesson: Lesson) -> None:
        self._rounds[-1].lessons.append(lesson)
        self._traces_of_round.add(id(lesson.trace))
        self.changes_counts = True

    def retract(self, lesson: Lesson) -> None:
        is_unlearned = id(lesson.trace) in self._traces_of_round
        (self.next_round() if is_unlearned else self._rounds[-1]).retractions.append(lesson)
        self.changes_counts = True

    def texts(self) -> list[int]:
        order = []
        for current in self._rounds:
            order += current.questions
            order += [lesson.text for lesson in current.retractions + current.lessons]
        return order

    def labels(self) -> set[int]:
        """Every label whose cells the batch may write."""
        labels = set()
        for current in self._rounds:
            labels.update([lesson.label for lesson in current.lessons])
            for lesson in current.retractions:
                labels.update((lesson.label, *lesson.trace.misses))
        return labels

    def run(self, kind: Kind) -> tuple[Scores, list[int], list[int]]:
        """Every text's scores, and which are the questions' and the lessons'.

        A lesson has the scores from before it was learned.
        """
        counts = kind.counts
        result = Scores(
            np.full((len(counts.labels), len(counts.texts)), -np.inf),
            *np.zeros((2, len(counts.texts)), np.bool_),
        )

        def score(start: int, stop: int) -> Scores | None:
            if start == stop or not kind.is_ready():
                return None
            scores = kind.score(range(start, stop))
            result.log[:, start:stop] = scores.log
            result.has_known_word[start:stop] = scores.has_known_word
            result.is_corrected[start:stop] = scores.is_corrected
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
                size = min(int(counts.documents.sum()) // 8 + 1, _MOST_LESSONS_PER_PASS)
                lessons = current.lessons[done : done + size]
                span = range(position, position + len(lessons))
                kind.learn(span, lessons, score(unscored, span.stop))
                taught += span
                done += size
                unscored = position = span.stop
            score(unscored, position)
        return result, asked, taught
