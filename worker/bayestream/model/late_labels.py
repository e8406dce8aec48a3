"""How many examples count for or against one label of a set. See docs/guides/tags.md."""

from collections.abc import Mapping

_MOST_BEFORE_AN_EARLY_LABEL = 100  # examples
# Who brings in a label gives examples that all have it, so older ones stand in for those that do
# not: some at once, more for each that has it, and fewer for each that really lacks it.
_FIRST_STAND_INS, _MORE_FOR_EACH, _FEWER_FOR_EACH = 100, 5, 3


def never_asked(asked: Mapping[int, int], number: int) -> int:
    """The examples from before the label had this number. `asked` is as in the totals."""
    older = sum(count for last, count in asked.items() if last < number)
    return older if older > _MOST_BEFORE_AN_EARLY_LABEL else 0


def counted_for(documents: float, examples: float, older: int) -> float:
    """Of all the `examples`, `documents` have the label, and `older` were never asked."""
    lacking = examples - older - documents
    stand_ins = _FIRST_STAND_INS + _MORE_FOR_EACH * documents - _FEWER_FOR_EACH * lacking
    # Until a merge is finished, a label may have more examples than the model.
    return max(examples - older + min(max(stand_ins, 0), older), documents)
