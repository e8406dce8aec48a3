"""Why a label, a forget or a row may be passed over."""

from enum import StrEnum, auto


class Why(StrEnum):
    ERASED = auto()
    DECIDED = auto()
    MACHINE = auto()
    LATER = auto()
    NOT_KEPT = auto()


REASONS = {
    Why.ERASED: "what was erased stays out",
    Why.DECIDED: "a person's label or forget stands against a file's row",
    Why.MACHINE: "a machine does not overrule a person or a file",
    Why.LATER: "a later label or forget stands",
    Why.NOT_KEPT: "only the text has changed, and the earlier text is not kept",
}
