"""What can be asked of a model. The stream and direct calls share these."""

from dataclasses import dataclass
from typing import Any

from bayestream.model.answers import Answer

PREDICT, LEARN, LABEL, FORGET = "predict", "learn", "label", "forget"

PREDICTED = "predicted"
LEARNED = "learned"
REPLACED = "replaced"
UNCHANGED = "unchanged"  # a retry, or outranked by a later change
FORGOTTEN = "forgotten"
DEFERRED = "deferred"  # its id may yet arrive from another worker
UNKNOWN = "unknown"
REFUSED = "refused"


@dataclass(slots=True)
class Request:
    action: str
    id: str = ""
    text: str = ""
    label: str = ""
    rank: str = ""  # empty for a direct command, which ranks by Redis's clock
    keeps_text: bool = False  # a prediction that a late label may refer to
    meta: Any = None
    outcome: str = ""
    reason: str = ""
    answer: Answer | None = None
