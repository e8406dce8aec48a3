"""A merge of labels makes right the guesses that took one of them for another."""

from msgspec.structs import replace

from bayestream.engine.draft import Draft
from bayestream.engine.requests import UNCHANGED, Request, Result
from bayestream.model.labels import LabelNames, members
from bayestream.quality.reliability import CountedGuess
from bayestream.store.records import Example


def _is_now_right(guess: CountedGuess, example: Example, names: LabelNames) -> bool:
    return not guess.is_right and names.current(guess.guess) in members(
        names.current(example.label)
    )


def has_guess_to_mend(example: Example, names: LabelNames) -> bool:
    return any(_is_now_right(each, example, names) for each in example.counted_guesses)


def mend_guesses(draft: Draft, request: Request, order_key: str, old: Example | None) -> Result:
    """The example notes that it was done, so it is safe to repeat."""
    if old and has_guess_to_mend(old, draft.names):
        guesses = tuple(
            draft.state.figures.relabel(each, is_right=True, is_in_burst=False)
            if _is_now_right(each, old, draft.names)
            else each
            for each in old.counted_guesses
        )
        draft.examples[request.id] = replace(old, counted_guesses=guesses)
    return UNCHANGED
