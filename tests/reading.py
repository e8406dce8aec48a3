"""What the tests of the file reader share."""

import csv
import io
from pathlib import Path

from bayestream.files.options import ReadOptions
from bayestream.files.reader import Reader

CASES = Path(__file__).parent / "cases"
ROWS = [
    ("Win cash, now; really", "spam"),
    ('She said "lunch at the café"', "ham"),
    ("claim your\nfree prize", "spam"),
    ("see you at noon", "NA"),
    ("the meeting is moved", "007"),
    ("thanks for the notes", "ham"),
]


def table(rows=ROWS, header=("text", "label"), delimiter=",", **dialect):
    out = io.StringIO()
    writer = csv.writer(out, delimiter=delimiter, **{"lineterminator": "\n"} | dialect)
    writer.writerows([header, *rows] if header else rows)
    return out.getvalue()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def rows_and_findings(path, content=None, **options):
    reader = Reader(path if content is None else write(path, content), ReadOptions(**options))
    return list(reader), reader.findings


def rows_of(path, content=None, **options):
    return rows_and_findings(path, content, **options)[0]


def read(path, content=None, **options):
    return [(row.text, row.label) for row in rows_of(path, content, **options)]


class User:
    """Answers each question with the first choice that holds the next of `answers`."""

    def __init__(self, *answers):
        self._answers, self.offered = iter(answers), []

    def __call__(self, question, choices):
        self.offered.append(list(choices))
        answer = next(self._answers)
        return next(choice for choice in choices if answer in choice)


def mail(body="lunch at noon", subject="note", headers=""):
    return (
        f"From: Ann <ann@example.org>\nTo: bo@example.net\nSubject: {subject}\n{headers}\n{body}\n"
    )


def mbox(*mails):
    return "".join(f"From ann@example.org Mon Jan  1 10:00:00 2024\n{each}\n" for each in mails)
