"""The catalogue of problems and the code that raises them agree."""

import ast
import pickle
import re
from collections import Counter
from string import Formatter

import pytest

from bayestream import InvalidInput
from bayestream.problems import at, problem
from bayestream.problems.catalogue import AREAS, CATALOGUE, models, teacher
from tests.support.data import ROOT
from tests.test_architecture import LIBRARY, PAGE, nodes

USERS = {name: source for name, source in LIBRARY.items() if ".problems.catalogue" not in name}
CODES = {key.partition(".")[0] for key in CATALOGUE}
RESERVED = {"code", "message", "page_message", "place", "controls"}


def values_in(wording):
    whole = wording.sentence + wording.cli + wording.page
    return {re.match(r"\w+", name)[0] for _, name, _, _ in Formatter().parse(whole) if name}


def keys_of(first, function):
    """A key is written in the call, or else assigned to a variable of the same function."""
    if isinstance(first, ast.IfExp):
        return keys_of(first.body, function) + keys_of(first.orelse, function)
    if isinstance(first, ast.Name):
        assigned = [each for each in ast.walk(function) if isinstance(each, ast.Assign)]
        before = [each for each in assigned if each.lineno < first.lineno]
        own = [each for each in before if ast.unparse(each.targets[0]) == first.id]
        return keys_of(max(own, key=lambda each: each.lineno).value, function) if own else [None]
    return [first.value] if isinstance(first, ast.Constant) else [None]


def mismatches(source):
    tree = ast.parse(source)
    for call in (each for each in ast.walk(tree) if isinstance(each, ast.Call)):
        if getattr(call.func, "id", "") == "problem":
            given = {each.arg for each in call.keywords}
            for key in keys_of(call.args[0], tree):
                if key not in CATALOGUE or values_in(CATALOGUE[key]) - given or given & RESERVED:
                    yield ast.unparse(call)


def test_each_problem_is_in_the_catalogue_and_gets_its_values():
    assert not [call for source in USERS.values() for call in mismatches(source)]


@pytest.mark.parametrize(
    "line",
    ['problem("no_such_code")', 'problem("lost_messages")', 'problem(f"x{y}")'],
)
def test_a_planted_mismatch_is_found(line):
    assert list(mismatches(line))


def test_each_wording_is_used():
    written = {each.value for source in USERS.values() for each in nodes(source, ast.Constant)}
    assert not CATALOGUE.keys() - written


def test_no_two_areas_have_one_key():
    counts = Counter(key for area in AREAS for key in area.WORDINGS)
    assert not [key for key, count in counts.items() if count > 1]


def on_the_page(wording):
    """Without a whole command in quotation marks, which is for passing on to an admin."""
    return re.sub("“bayestream [^”]*”", "", wording.sentence + wording.page)


def test_the_page_is_told_of_no_flag_and_no_command():
    """Only a terminal or a program runs a teacher, a worker or an evaluation, or makes a token."""
    elsewhere = teacher.WORDINGS.keys() | models.WORDINGS.keys()
    of_programs = ("invalid_argument", "not_a_path", "rebuild_is_worse", "unusable_data_folder")
    reached = [key for key in CATALOGUE.keys() - elsewhere if not key.startswith(of_programs)]
    assert not [key for key in reached if re.search("--[a-z]|`|:flag", on_the_page(CATALOGUE[key]))]


def test_the_controls_that_a_remedy_names_are_on_the_page():
    page = "".join(PAGE.values())
    named = {
        name for each in CATALOGUE.values() for name in re.findall("“([A-Z][^{”]*)”", each.page)
    }
    assert len(named) > 10
    assert not [name for name in named if f'"{name}"' not in page]
    options = {name for each in CATALOGUE.values() for name in each.controls} - {"backlog"}
    assert not [name for name in options if f"  {name}: " not in PAGE["sources"]]


def test_the_pages_buttons_are_for_codes_that_exist():
    handled = re.findall(r"^  (\w+): \(", PAGE["warnings"], re.M)
    tested = re.findall(r'\bcause\.code === "(\w+)"', "".join(PAGE.values()))
    assert "burst" in handled
    assert not {*handled, *tested} - CODES


def test_the_manual_lists_each_warning_of_status_and_no_other_code():
    rows = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/reference/problems.md").read_text(), re.M)
    listed = {code for row in rows for code in re.findall(r"`(\w+)`", row)} - RESERVED
    warning = [
        source for name, source in USERS.items() if re.search(r"alerts|safety|\.status", name)
    ]
    keys = {key for source in warning for key in re.findall(r'problem\(\s*"(\w+)', source)}
    assert not listed - CODES
    assert not keys - listed


def test_a_problem_has_both_wordings_and_its_values():
    cause = problem("no_worker")
    found = at("a.csv", at("line 2", problem("undo_failed", id="t\udc80", cause=cause)))
    assert (found["code"], found["place"], found["cause"]) == (
        "undo_failed",
        "a.csv: line 2",
        cause,
    )
    assert found["message"].endswith("no worker is running: start `bayestream worker`")
    assert found["page_message"].endswith("no worker is running")
    assert found["id"] == "t\\udc80"


def test_an_error_keeps_its_problem_in_a_pickle():
    error = pickle.loads(pickle.dumps(InvalidInput(problem("lost_messages", count=2))))
    assert (error.problem["code"], error.problem["count"]) == ("lost_messages", 2)
    assert str(error) == error.problem["message"]
    assert InvalidInput("a program's own").problem["code"] == "other"
