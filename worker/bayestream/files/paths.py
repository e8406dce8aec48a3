"""Dotted paths into JSON values. A path passes through a list, unless it numbers one item."""

from collections.abc import Iterable, Iterator
from typing import Any

from bayestream.files.column_names import plain_name

_ITEMS_EXPLORED = 20


def flattened(values: Iterable[Any]) -> list[Any]:
    """With the items of each list in its place."""
    flat = []
    for value in values:
        flat += value if isinstance(value, list) else [value]
    return flat


def value_at(value: Any, path: str) -> Any:
    if isinstance(value, list):
        step, _, rest = path.partition(".")
        if step.isdecimal():
            item = value[int(step)] if int(step) < len(value) else None
            return value_at(item, rest) if rest else item
        return flattened(value_at(item, path) for item in value)
    if not isinstance(value, dict):
        return None
    if path in value:
        return value[path]
    step, _, rest = path.partition(".")
    if step in value and (found := value_at(value[step], rest)) is not None:
        return found
    wanted = plain_name(path)
    for key in value:  # It may be spelled in another case, or have a dot of its own.
        name = plain_name(key)
        if name == wanted:
            return value[key]
        if key != step and wanted.startswith(name + "."):
            return value_at(value[key], path.split(".", name.count(".") + 1)[-1])
    return None


def leaves(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    """Every plain value at or below `path`, with its own path."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from leaves(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value[:_ITEMS_EXPLORED]:
            yield from leaves(item, path)
    elif value is not None:
        yield path, value


def leaf_name(path: str) -> str:
    """The step that says what a nested value is: `label` in `issue.label.name`."""
    steps = [step for step in path.split(".") if step not in ("name", "value")] or [""]
    return "label" if steps[-1] == "choices" else steps[-1]  # Label Studio's word
