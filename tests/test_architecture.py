"""Imports point one way, front ends use public names only, and `model` does no I/O."""

import ast
import importlib

import pytest

from tests.support.data import ROOT

PUBLIC = ("bayestream", "bayestream.aio", "bayestream.files", "bayestream.results")
FRONT_ENDS = sorted([*ROOT.glob("cli/**/*.py"), *ROOT.glob("web/**/*.py")])
LIBRARY = ROOT / "worker" / "bayestream"
# Each may import those before it.
LAYERS = (
    "model",
    "connection",
    "encoders",
    "files",
    "store",
    "engine",
    "stream",
    "operations",
    "client",
)
ANYWHERE = ("errors", "results", "wording")
PURE_LIBRARIES = {
    *("abc", "bisect", "collections", "contextlib", "dataclasses", "functools", "hashlib", "heapq"),
    *("html", "itertools", "math", "numbers", "operator", "re", "string", "typing", "unicodedata"),
    *("msgspec", "numpy", "regex", "scipy", "unicode_segmentation_rs", "xxhash"),
    *("sys", "time", "warnings"),  # for the bound on a token pattern
}


def imports(source):
    """Each module, with the names that are taken from it."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from ((alias.name, []) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield "." * node.level + (node.module or ""), [alias.name for alias in node.names]


def private_uses(source):
    found = []
    for module, names in imports(source):
        if module in PUBLIC:
            found += set(names) - {"__version__", *importlib.import_module(module).__all__}
        elif module.partition(".")[0] == "bayestream":
            found.append(module)
    attributes = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Attribute))
    return found + [node.attr for node in attributes if node.attr == "_store"]


def impure_uses(source):
    tops = {module.partition(".")[0] for module, _ in imports(source)}
    calls = (node.func for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call))
    called = {getattr(each, "id", None) or getattr(each, "attr", None) for each in calls}
    io = {"open", "print", "input", "load", "save", "fromfile", "tofile", "sleep"}
    return (tops - PURE_LIBRARIES - {"bayestream"}) | (called & io)


def test_front_ends_use_only_public_names():
    assert len(FRONT_ENDS) > 10
    assert not {str(p): found for p in FRONT_ENDS if (found := private_uses(p.read_text()))}


def test_the_model_does_no_io():
    files = list(LIBRARY.glob("model/**/*.py"))
    assert len(files) > 10
    assert not {str(p): found for p in files if (found := impure_uses(p.read_text()))}


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_one_way(layer):
    allowed = {*LAYERS[: LAYERS.index(layer) + 1], *ANYWHERE}
    for path in LIBRARY.glob(f"{layer}/**/*.py"):
        ours = [module.split(".") for module, _ in imports(path.read_text())]
        used = {[*parts, ""][1] for parts in ours if parts[0] == "bayestream"}
        assert used <= allowed, path


@pytest.mark.parametrize(
    "line",
    [
        "from bayestream.store.keys import Keys",
        "import bayestream.engine",
        "from bayestream import store",
        "model._store.read()",
    ],
)
def test_a_private_use_is_seen(line):
    assert private_uses(line)


@pytest.mark.parametrize("line", ["import redis", "from pathlib import Path", "open('x')"])
def test_io_is_seen(line):
    assert impure_uses(line)
