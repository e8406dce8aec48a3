"""Deep copies of typed values. They go by the type, and share whatever cannot change."""

from collections.abc import Callable
from typing import Any

from msgspec import inspect

Copier = Callable[[Any], Any]


def copier_of(annotation: Any) -> Copier:
    return _copier(inspect.type_info(annotation)) or (lambda value: value)


def _copier(info: inspect.Type) -> Copier | None:
    """None if its values cannot change."""
    if isinstance(info, inspect.StructType):
        return _of_struct(info)
    if isinstance(info, inspect.ListType):
        copy_item = _copier(info.item_type)
        return (lambda items: list(map(copy_item, items))) if copy_item else list
    if isinstance(info, inspect.DictType):
        if copy_value := _copier(info.value_type):
            return lambda values: {key: copy_value(each) for key, each in values.items()}
        return dict
    if isinstance(info, inspect.UnionType) and (
        copiers := [*filter(None, map(_copier, info.types))]
    ):
        (copy,) = copiers  # The other choice can only be None.
        return lambda value: None if value is None else copy(value)
    return None


def _of_struct(info: inspect.StructType) -> Copier | None:
    shallow_copy: Copier = info.cls.__copy__  # type: ignore[attr-defined]
    changing = [(each.name, copy) for each in info.fields if (copy := _copier(each.type))]
    if not changing:
        return None if info.cls.__struct_config__.frozen else shallow_copy

    def copy_struct(value: Any) -> Any:
        new = shallow_copy(value)
        for name, copy in changing:
            setattr(new, name, copy(getattr(value, name)))
        return new

    return copy_struct
