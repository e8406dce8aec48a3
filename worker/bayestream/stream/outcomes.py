"""What becomes of each entry of a batch: an answer, a dead letter, or only a count."""

from collections import Counter
from contextlib import suppress

from bayestream.engine.requests import FORGET, LABEL, Outcome, Result, refused
from bayestream.errors import InvalidInput
from bayestream.results import PredictionJson, Problem
from bayestream.store import codec
from bayestream.store.head import Head
from bayestream.store.keys import Keys
from bayestream.store.redis.streams import passed_over_field
from bayestream.store.writes import Command, Delivery, Write
from bayestream.stream.entries import envelope
from bayestream.stream.inbox import Entry, Inbox
from bayestream.stream.letter import Letter
from bayestream.stream.messages import Schema, is_labelled, pack_meta, reply_address
from bayestream.text.limits import check_id

_SKIPPED = Result(Outcome.SKIPPED)


class Outcomes:
    def __init__(
        self,
        keys: Keys,
        head: Head,
        inbox: Inbox,
        entries: list[Entry],
        results: list[Result],
    ) -> None:
        self._keys = keys
        self._head = head
        self._shared = inbox.shared
        self._settings = head.settings
        self.delivery = Delivery(inbox.stream, inbox.group, inbox.consumer)
        self.deferred: list[Entry] = []
        names = Counter(self._settle(entries, results))
        self.counts = Counter({str(name): count for name, count in names.items()})
        passed_over = Counter(passed_over_field(each.why) for each in results if each.why)
        self.delivery.writes += (
            Write(Command.INCREASE_FIELD, keys.stats, each)
            for each in (*self.counts.items(), *passed_over.items())
        )

    def _settle(self, entries: list[Entry], results: list[Result]) -> list[str]:
        """Returns the name under which each finished entry is counted."""
        names: list[str] = []
        # Looked up once, since the loop runs for every message.
        finished = self.delivery.entries
        next_result = iter(results).__next__
        deferred = Outcome.DEFERRED
        for entry in entries:
            request = entry.request
            if request is not None:
                result = next_result()
            elif entry.problem:
                result = refused(entry.problem)
            else:
                result = _SKIPPED
            if result.outcome is deferred:
                self.deferred.append(entry)
                continue
            finished.append(entry.id)
            if result.problem:
                self._refuse(entry, result.problem, result.outcome)
                names.append("dead")
            elif request is not None and (answer := result.answer):
                if request.meta is not None:
                    answer["meta"] = request.meta
                if request.is_kept:  # Its id is the producer's, and may be used again.
                    answer["entry"] = entry.first_id or entry.id
                self._answer(answer, request.reply_to)
                names.append("declined" if "reason" in answer else result.outcome)
            else:
                names.append(result.outcome)
        return names

    def _answer(self, answer: PredictionJson, reply_to: str) -> None:
        if reply_to:
            self.delivery.replies += (self._keys.replies(reply_to), codec.encode(answer))
        else:
            self.delivery.predictions.append(codec.encode(answer))

    def _refuse(self, entry: Entry, cause: Problem, outcome: Outcome) -> None:
        request = entry.request
        letter = Letter(
            fields=entry.fields,
            reason=cause["message"],
            page_reason=cause["page_message"],
            entry=entry.first_id or entry.id,
            shared=entry.shared or self._shared,
            whole_size=entry.whole_size,
        )
        self._tell_caller(letter)
        if not self._settings.keep_text:
            has_text = not (request and request.action in (LABEL, FORGET))
            letter = letter.without_text(self._settings.multi_label, has_text)
        awaited_id = ""
        if request and request.action is LABEL and outcome is Outcome.UNKNOWN:
            awaited_id = request.id  # The label came before its message.
        is_first_refusal = not entry.first_id
        self.delivery.letters.append((letter.as_fields(), awaited_id, is_first_refusal))

    def _tell_caller(self, letter: Letter) -> None:
        """So that one who waits for a prediction need not wait for the timeout."""
        message = envelope(letter.fields, letter.shared)
        given_id = reply_to = ""
        with suppress(InvalidInput):
            given_id = check_id(message.get("id"))
        with suppress(InvalidInput):
            reply_to = reply_address(message, Schema.of(self._head))
        # An answer on `out` to a forget would pass for a declined prediction.
        expects_one = reply_to or (given_id and message.get("op") != "forget")
        has_set = self._settings.multi_label and message.get("labels") is not None
        if is_labelled(message) or has_set or not expects_one:
            return
        answer: PredictionJson = {
            "id": given_id or letter.entry,
            "label": None,
            "confidence": None,
            "probabilities": {},
            "reason": "refused",
            "error": letter.reason,
        }
        if self._settings.multi_label:
            answer["labels"] = []
        with suppress(InvalidInput, KeyError):
            answer["meta"] = pack_meta(message["meta"])
        if given_id:
            answer["entry"] = letter.entry
        self._answer(answer, reply_to)
