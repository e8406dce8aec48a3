"""The kinds of model. This is the only list of them."""

from bayestream.model.kinds.base import Kind
from bayestream.model.kinds.boosted import Boosted
from bayestream.model.kinds.classic import Classic
from bayestream.model.kinds.semantic import Semantic

KIND_NAMED: dict[str, type[Kind]] = {"boosted": Boosted, "classic": Classic, "semantic": Semantic}
KINDS = tuple(KIND_NAMED)
