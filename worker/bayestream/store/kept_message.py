"""One view of all that is kept for an id. It alone says whether a message waits for a label."""

import msgspec
from xxhash import xxh3_64_hexdigest

from bayestream.model.labels import Label
from bayestream.store.records import BacklogRow, Example, KeptPrediction, Records, digest_of
from bayestream.text.documents import NO_DOCUMENT, Document


class KeptMessage(msgspec.Struct, gc=False):
    id: str
    example: Example | None = None
    prediction: KeptPrediction | None = None
    row: BacklogRow | None = None
    # A person's label of the prediction, which outlasts the example. A batch does not read it.
    noted_label: Label | None = None

    @classmethod
    def of(cls, records: Records, key: str) -> "KeptMessage":
        return cls(
            key, records.examples.get(key), records.answers.get(key), records.backlog.get(key)
        )

    @property
    def answer(self) -> KeptPrediction | None:
        """The latest text that came without a label. A row is like a prediction with no scores."""
        prediction, row = self.prediction, self.row
        if (
            row
            and not row.is_labelled
            and not (prediction and prediction.order_key > row.order_key)
        ):
            return row.as_answer()
        return prediction

    @property
    def unlearned(self) -> KeptPrediction | None:
        """That answer, if its text has come since the example's. A label would land on it."""
        answer, example = self.answer, self.example
        if answer and (example is None or answer.order_key > example.text_order_key):
            return answer
        return None

    @property
    def label(self) -> Label | None:
        """Of its latest text. None if that has had none, and NO_LABEL if it was taken away."""
        if unlearned := self.unlearned:
            return self.noted_label if unlearned is self.prediction else None
        return self.example.label if self.example else None

    @property
    def is_waiting(self) -> bool:
        return self.unlearned is not None and self.label is None

    @property
    def document(self) -> Document:
        """The text that a label would land on."""
        latest = self.unlearned or self.example
        return latest.document if latest else NO_DOCUMENT

    @property
    def version(self) -> str:
        """It changes with that text, and with its labels.

        A machine's label leaves it as it is, so that it never makes a person's label stale.
        """
        past = reversed(self.example.history if self.example else ())
        last_change = next((each.order_key for each in past if not each.is_machine), "")
        return xxh3_64_hexdigest(f"{digest_of(self.document)} {last_change}".encode())

    @property
    def as_it_came(self) -> KeptPrediction:
        """Of one that was predicted or put in the backlog, whether it has a label now or not."""
        came = self.answer or (self.row and self.row.as_answer())
        assert came
        return came
