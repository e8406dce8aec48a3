"""Which models a worker serves: some by their names, and others by patterns with `*`."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from fnmatch import translate
from functools import cached_property

from bayestream.store.keys import Keys, check_model_pattern


@dataclass(frozen=True)
class Served:
    names: frozenset[str] = frozenset()
    patterns: frozenset[str] = frozenset()

    @classmethod
    def of(cls, models: Collection[str]) -> "Served":
        patterns = {each for each in models if isinstance(each, str) and "*" in each}
        names = (Keys(each).model for each in models if each not in patterns)
        return cls(frozenset(names), frozenset(map(check_model_pattern, patterns)))

    def plus(self, model: str) -> "Served":
        other = Served.of([model])
        return Served(self.names | other.names, self.patterns | other.patterns)

    def minus(self, model: str) -> "Served":
        return Served(self.names - {model}, self.patterns - {model})

    @cached_property
    def _expressions(self) -> dict[str, re.Pattern[str]]:
        return {each: re.compile(translate(each)) for each in sorted(self.patterns)}

    def pattern_of(self, model: str) -> str | None:
        """The first that it matches."""
        matching = (pattern for pattern, each in self._expressions.items() if each.match(model))
        return next(matching, None)

    def __contains__(self, model: str) -> bool:
        return model in self.names or self.pattern_of(model) is not None

    @cached_property
    def common_start(self) -> str:
        starts = [each.partition("*")[0] for each in self.names | self.patterns]
        return os.path.commonprefix(starts)  # noqa: RUF071
