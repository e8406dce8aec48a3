"""How many of the messages a teacher was asked about, over the whole time that it has served."""

from collections.abc import Sequence

import msgspec

_MOST_POINTS = 40


class Point(msgspec.Struct, array_like=True):
    time: int  # of its last message
    messages: int = 0
    sent: int = 0


class TeacherTimeline(msgspec.Struct):
    passed: int  # the number of the latest kept prediction that it has dealt with
    expired_before: int = 0  # of those that waited for a teacher, before there was one
    unanswered: int = 0
    step: int = 100  # messages in a point
    points: list[Point] = []

    def record(self, dealt_with: Sequence[tuple[int, bool]], now: int) -> None:
        """Each is a prediction's number, and whether it was sent. Those between needed nothing."""
        for number, was_sent in sorted(dealt_with):
            if not self.points or (number > self.passed and self.points[-1].messages >= self.step):
                self._start_point(now)
            point = self.points[-1]
            point.time, point.sent = now, point.sent + was_sent
            point.messages += max(number - self.passed, 0)
            self.passed = max(number, self.passed)

    def _start_point(self, now: int) -> None:
        if len(self.points) == _MOST_POINTS:
            pairs = zip(self.points[::2], self.points[1::2], strict=True)
            self.points = [
                Point(b.time, a.messages + b.messages, a.sent + b.sent) for a, b in pairs
            ]
            self.step *= 2
        self.points.append(Point(now))
