"""What a stretch of a message seems to be, and how likely it then is to hold the request."""

from typing import NamedTuple

OWN, QUOTED, GREETING, SIGNATURE, NOTICE = "own", "quoted", "greeting", "signature", "notice"


class Role(NamedTuple):
    kind: str  # the part that users see
    prior: float  # With 0 it says nothing that could be a request, as a name or a date does.


WRITTEN = Role(OWN, 1.0)
LEAD_IN = Role(OWN, 0.45)  # introduces what follows
DETAIL = Role(OWN, 0.3)  # a heading or a value, and no sentence
COURTESY = Role(OWN, 0.03)  # such as "Can you help?"
EARLIER = Role(QUOTED, 0.33)  # Nothing shows whether it is replied to or passed on.
SUBJECT = Role(QUOTED, 0.3)  # of such a message
REPLIED_TO = Role(QUOTED, 0.03)
HEADER = Role(QUOTED, 0.0)
SALUTATION = Role(GREETING, 0.0)
NAME = Role(SIGNATURE, 0.0)  # or a closing, a title or an address
AFTERWORD = Role(SIGNATURE, 0.6)  # a sentence below those
FOOTER = Role(SIGNATURE, 0.12)  # one that speaks for a firm
SMALL_PRINT = Role(NOTICE, 0.05)


class Stretch(NamedTuple):
    role: Role
    start: int
    end: int
