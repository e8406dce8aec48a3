"""A message's version. It changes with the text that a label would land on, and with its labels.

A machine's label leaves it as it is, so that it never makes a person's label stale.
"""

from xxhash import xxh3_64_hexdigest

from bayestream.store.records import Example, KeptPrediction, digest_of
from bayestream.text.documents import NO_DOCUMENT, Document


def awaiting(example: Example | None, answer: KeptPrediction | None) -> KeptPrediction | None:
    """The prediction, if its text has come since the example's."""
    return answer if answer and (example is None or answer.moment > example.text_moment) else None


def document_to_label(example: Example | None, answer: KeptPrediction | None) -> Document:
    latest = awaiting(example, answer) or example
    return latest.document if latest else NO_DOCUMENT


def version_of(example: Example | None, answer: KeptPrediction | None) -> str:
    past = reversed(example.history if example else ())
    last_change = next((each.moment for each in past if not each.is_machine), "")
    text = digest_of(document_to_label(example, answer))
    return xxh3_64_hexdigest(f"{text} {last_change}".encode())
