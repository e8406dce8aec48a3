"""Run a batch's predictions, lessons and retractions in as few array passes as can be.

A prediction waits until the batch's labels are learned, so it sees every label before it, and
some after it. Only a label about its own id or text makes it go first: it must never see that.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from bayestream.model.kinds.base import Kind, Lesson, Scores
from bayestream.model.labels import Label, rows_of
from bayestream.text.texts import Texts

_MOST_LESSONS_PER_PASS = 256

# It gets the scores so far, the questions' places in them, and how many lessons have been learned.
# The last are the places of those that come next.
BeforeLearning = Callable[[Scores, Sequence[int], int, range], None]


@dataclass(slots=True)
class _Round:
    """Retractions, then lessons, then predictions. Each text is numbered in that order."""

    retractions: list[Lesson] = field(default_factory=list)
    lessons: list[Lesson] = field(default_factory=list)
    questions: list[int] = field(default_factory=list)


class Schedule:
    def __init__(self, wordings: Sequence[int]) -> None:
        """Texts with the same words have the same one of `wordings`."""
        self._wordings = wordings
        self._rounds: list[_Round] = []
        self.changes_counts = False
        self.next_round()

    def next_round(self) -> None:
        """What follows sees all that came before, and is not seen by it."""
        self._current = _Round()
        self._rounds.append(self._current)
        self._asked: set[int | str] = set()  # wordings and ids
        self._taught: set[int] = set()  # traces

    def ask(self, text: int, message_id: str) -> None:
        self._current.questions.append(text)
        self._asked.add(self._wordings[text])
        self._asked.add(message_id)

    def answer_first(self, message_id: str) -> None:
        """Call it before a change to this id."""
        if message_id in self._asked:
            self.next_round()

    def answer_text_first(self, text: int) -> None:
        if self._wordings[text] in self._asked:
            self.next_round()

    def teach(self, lesson: Lesson) -> None:
        if self._asked:
            self.answer_text_first(lesson.text)
        self._current.lessons.append(lesson)
        self._taught.add(id(lesson.trace))
        self.changes_counts = True

    def retract(self, lesson: Lesson) -> None:
        if id(lesson.trace) in self._taught:
            self.next_round()
        self._current.retractions.append(lesson)
        self.changes_counts = True

    def texts(self) -> list[int]:
        order = []
        for current in self._rounds:
            order += [lesson.text for lesson in current.retractions + current.lessons]
            order += current.questions
        return order

    def labels(self) -> set[int]:
        """Every label whose cells the batch may write."""
        labels: set[Label] = set()
        for current in self._rounds:
            labels.update([lesson.label for lesson in current.lessons])
            for lesson in current.retractions:
                labels.update((lesson.label, *lesson.trace.misses))
        return {row for label in labels for row in rows_of(label)}

    def run(
        self, kind: Kind, before_learning: BeforeLearning | None = None
    ) -> tuple[Scores, list[int], list[int]]:
        """Every text's scores, and which are the questions' and the lessons'.

        A lesson has the scores from before it was learned.
        """
        texts = kind.counts.texts
        result = Scores.none(len(kind.counts.labels), len(texts))
        asked: list[int] = []
        taught: list[int] = []
        scored = position = 0

        def score_up_to(stop: int, score: Callable[[Texts], Scores]) -> Scores | None:
            nonlocal scored
            start, scored = scored, stop
            if start == stop or not kind.is_ready():
                return None
            scores = score(texts[range(start, stop)])
            result.log[:, start:stop] = scores.log
            result.has_known_word[start:stop] = scores.has_known_word
            result.is_corrected[start:stop] = scores.is_corrected
            return scores

        for current in self._rounds:
            if current.retractions:
                score_up_to(position, kind.score)
                scored = position + len(current.retractions)
                kind.unlearn(texts[range(position, scored)], current.retractions)
                position = scored
            done = 0
            while done < len(current.lessons):
                # Lessons of one pass do not see each other, so passes are short on a young model.
                size = min(int(kind.counts.examples) // 8 + 1, _MOST_LESSONS_PER_PASS)
                lessons = current.lessons[done : done + size]
                span = range(position, position + len(lessons))
                scores = score_up_to(span.stop, kind.score_in_full)
                if before_learning and scores:
                    before_learning(result, asked, len(taught), span)
                kind.learn(texts[span], lessons, scores)
                taught += span
                done += size
                position = span.stop
            asked += range(position, position + len(current.questions))
            position += len(current.questions)
        score_up_to(position, kind.score)
        return result, asked, taught
