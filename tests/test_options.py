"""An option is declared once. The manual, the flags and the signatures agree with that."""

import inspect
import re
from dataclasses import dataclass, replace
from typing import Annotated

import pytest
import typer.main

from bayestream import InvalidInput, Model, run_worker
from bayestream.declaring import check_fields, options_of
from bayestream.options import FILE_OPTIONS, SETTINGS, TEACHER_OPTIONS, WORKER_OPTIONS, Option
from bayestream_cli.app import app
from bayestream_web.option_fields import options_in
from tests.support.data import ROOT

# The command has this one of its own.
LOG_FORMAT = {"log_format": Option("", name="log_format", type=str, default="text")}
TABLES = [
    ("settings.md", "Settings", SETTINGS, "create"),
    ("files.md", "Options", FILE_OPTIONS, "seed"),
    ("commands.md", "The worker's options", WORKER_OPTIONS | LOG_FORMAT, "worker"),
    ("commands.md", "The teacher's options", TEACHER_OPTIONS, "teacher"),
]


def rows_under(page, heading):
    """Each row's first flag, and its default."""
    text = (ROOT / "docs" / "reference" / page).read_text()
    section = text.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    assert "| Flag | Default | Meaning |" in section
    return re.findall(r"^\| `(--[\w-]+)[^|]*\| ([^|]*) \|", section, re.M)


def as_written(option):
    default = option.otherwise or option.default
    if isinstance(default, bool):
        return "on" if default else "off"
    if isinstance(default, int | float):
        return f"{default:,.15g}"
    return f"`{default}`" if default else "none"


def differences(rows, options):
    declared = [(each.flag, as_written(each)) for each in options.values()]
    return [row for row in {*rows, *declared} if rows.count(row) != declared.count(row)]


@pytest.mark.parametrize(("page", "heading", "options", "command"), TABLES)
def test_the_manual_and_the_command_have_each_option(page, heading, options, command):
    assert not differences(rows_under(page, heading), options)
    flags = {each.opts[0] for each in typer.main.get_command(app).commands[command].params}
    assert {each.flag for each in options.values()} <= flags


def test_a_planted_difference_is_found():
    rows, window = rows_under("settings.md", "Settings"), SETTINGS["window"]
    assert differences(rows, SETTINGS | {"window": replace(window, default=1)})
    assert differences(rows, SETTINGS | {"new": replace(window, name="new")})
    assert differences([*rows, ("--gone", "0")], SETTINGS)
    assert differences([*rows, rows[0]], SETTINGS)


@pytest.mark.parametrize(
    ("function", "options"), [(run_worker, WORKER_OPTIONS), (Model.teacher, TEACHER_OPTIONS)]
)
def test_python_spells_out_each_option(function, options):
    parameters = inspect.signature(function).parameters
    assert parameters.keys() - {"self", "models", "url", "stop"} == options.keys()
    for name, option in options.items():
        assert (parameters[name].default or None) == (option.default or None), name


def test_http_takes_only_these():
    """Written out, so that no request comes to take a local path or a download unseen."""
    of_kind = {"kind", "encoder", "multi_label"}
    of_new_model = of_kind | {"fields", "attributes", "labels"}
    of_files = """text_column label_column id_column id_prefix label label_separator format
        encoding no_header delimiter quotes sheet rows_at"""
    adjustable = """min_confidence label_confidence target_precision labels max_out max_dead
        keep_bytes"""
    assert options_in("rebuild").model_fields.keys() == of_kind
    assert options_in("create").model_fields.keys() == of_new_model
    assert options_in("seed").model_fields.keys() == of_new_model | {*of_files.split()}
    assert options_in("configure").model_fields.keys() == {*adjustable.split()}
    for request in ("create", "seed", "rebuild"):
        with pytest.raises(ValueError, match="multilingual"):
            options_in(request)(encoder="some/folder")


@pytest.mark.parametrize("value", [0, 10, 2.5, True, None])
def test_a_declaration_is_enough_to_check_a_whole_number(value):
    @dataclass(frozen=True)
    class Declared:
        depth: Annotated[int, Option("How deep.", least=1, most=9)] = 3

    check_fields(Declared(9), options_of(Declared))
    with pytest.raises(InvalidInput, match="depth must be a whole number from 1 to 9"):
        check_fields(Declared(value), options_of(Declared))
