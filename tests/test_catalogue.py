"""The catalogue of problems and the code that raises them agree."""

import ast
import re
from collections import Counter
from string import Formatter

import pytest

from bayestream.problems.catalogue import AREAS, CATALOGUE
from tests.test_architecture import LIBRARY, nodes

USERS = {name: source for name, source in LIBRARY.items() if ".problems.catalogue" not in name}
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
