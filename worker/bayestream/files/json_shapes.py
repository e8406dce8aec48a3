"""Where the rows are in a file that is one JSON object."""

from collections.abc import Iterator
from typing import Any

from bayestream.files.column_names import names_label, names_text, plain_name
from bayestream.files.options import ReadOptions
from bayestream.files.paths import leaf_name, leaves, value_at
from bayestream.files.questions import Unclear, choose, either
from bayestream.problems import problem

_ITSELF = "."
_DEEPEST = 5
_ROWS_EXPLORED = 20
_CHOICES_SHOWN = 40


def _all(values: Any, kind: Any) -> bool:
    return bool(values) and all(isinstance(value, kind) for value in values)


def _as_rows(value: Any, options: ReadOptions) -> list[Any] | None:
    """A list of rows, or a table in one of the forms that pandas writes."""
    if isinstance(value, list):
        return value if _all(value[:_ROWS_EXPLORED], dict | list) else None
    if not isinstance(value, dict) or not value:
        return None
    names, data = value.get("columns"), value.get("data")
    if isinstance(names, list) and isinstance(data, list) and _all(data, list) and _all(names, str):
        return [dict(zip(names, row, strict=False)) for row in data]
    inner = list(value.values())
    has_text = names_text(list(value), options)
    if _all(inner, list) and has_text and len(set(map(len, inner))) == 1:
        if any(_all(column, dict) for column in inner):
            return None
        return [dict(zip(value, row, strict=True)) for row in zip(*inner, strict=True)]
    if not _all(inner, dict):
        return None
    is_numbered = all(map(str.isdecimal, value))
    is_by_column = has_text or all(map(str.isdecimal, inner[0]))
    if not is_numbered and is_by_column and all(each.keys() == inner[0].keys() for each in inner):
        return [{name: column[key] for name, column in value.items()} for key in inner[0]]
    texts = ([key for key in row if isinstance(row[key], str)] for row in inner[:_ROWS_EXPLORED])
    is_by_key = len(inner) > 1 and all(names_text(keys, options) for keys in texts)
    return inner if is_numbered or is_by_key else None


def _tables(value: Any, path: str, options: ReadOptions) -> Iterator[tuple[str, list[Any]]]:
    if rows := _as_rows(value, options):
        yield path, rows
    elif isinstance(value, dict) and path.count(".") < _DEEPEST:
        for key, inner in value.items():
            yield from _tables(inner, f"{path}.{key}" if path else key, options)


def _has_text(rows: list[Any], options: ReadOptions) -> bool:
    paths = {path[1:] for path, _ in leaves(rows, "")}
    return names_text([*paths, *map(leaf_name, paths)], options)


def _outside_lists(value: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _outside_lists(inner) if isinstance(inner, dict) else inner
        for key, inner in value.items()
        if not isinstance(inner, list)
    }


def rows_in(whole: dict[str, Any], options: ReadOptions) -> tuple[str, list[Any]]:
    """The path to the rows, which is empty if the object is the table or a row, and the rows."""
    if options.rows_at == _ITSELF:
        return "", [whole]
    if not options.rows_at and (rows := _as_rows(whole, options)):
        return "", rows
    if options.rows_at:
        value = value_at(whole, options.rows_at)
        rows = value if isinstance(value, list) else _as_rows(value, options)
        if rows:
            return options.rows_at, rows
    tables = dict(_tables(whole, "", options))
    with_text = {path: rows for path, rows in tables.items() if _has_text(rows, options)}
    own = [key for key, value in whole.items() if isinstance(value, str)]
    if not options.rows_at and _has_text([_outside_lists(whole)], options):
        is_row = "text" in map(plain_name, own) or names_label(own, options)
        if is_row or not with_text or options.text_column in own:
            return "", [whole]
        if not options.needs_labels:
            with_text[_ITSELF] = [whole]
    tables = with_text or tables or {_ITSELF: [whole]}
    path = _chosen_path(list(tables)[:_CHOICES_SHOWN], options)
    return ("" if path == _ITSELF else path), tables[path]


def _chosen_path(paths: list[str], options: ReadOptions) -> str:
    if given := options.rows_at:
        raise Unclear(problem("unclear_json_rows.not_there", given=given, paths=either(paths)))
    if len(paths) == 1:
        return paths[0]
    refusal = problem("unclear_json_rows", paths=either(paths))
    return paths[choose(options.ask, problem("unclear_json_rows.question"), paths, refusal)]
