"""The kinds of model. This is the only list of them."""

from bayestream.model.kinds.base import Kind
from bayestream.model.kinds.boosted import Boosted
from bayestream.model.kinds.classic import Classic

KIND_NAMED: dict[str, type[Kind]] = {"boosted": Boosted, "classic": Classic}
KINDS = tuple(KIND_NAMED)
