"""The kinds of model. This is the only list of them."""

from bayestream.model.kinds.base import Kind
from bayestream.model.kinds.boosted import Boosted
from bayestream.model.kinds.classic import Classic
from bayestream.model.kinds.semantic import Semantic
from bayestream.model.kinds.sets import BoostedSets, ClassicSets, SemanticSets

KIND_NAMED: dict[str, type[Kind]] = {"boosted": Boosted, "classic": Classic, "semantic": Semantic}
FOR_SETS: dict[str, type[Kind]] = {
    "boosted": BoostedSets,
    "classic": ClassicSets,
    "semantic": SemanticSets,
}
KINDS = tuple(KIND_NAMED)
