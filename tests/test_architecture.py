"""The rules of docs/design.md. Each is shown to fail on a planted line."""

import ast
import importlib
import re
from graphlib import CycleError, TopologicalSorter

import pytest

from bayestream import BayestreamError
from tests.support.data import ROOT

PUBLIC = (
    "bayestream",
    "bayestream.aio",
    "bayestream.files",
    "bayestream.options",
    "bayestream.results",
)
# Each may import those before it.
LAYERS = (
    *("wording", "results", "problems", "errors", "declaring", "arrays", "caching"),
    *("text", "model", "quality", "likeness"),
    *("connection", "encoders", "files", "store", "engine", "upgrade", "stream"),
    *("operations", "jobs", "teacher", "options", "client", "aio", "sklearn", "__init__"),
)
PURE = ("arrays", "text", "model", "quality", "likeness")
PURE_LIBRARIES = {
    *("abc", "bisect", "collections", "contextlib", "dataclasses", "functools", "hashlib", "heapq"),
    *(
        "enum",
        "html",
        "itertools",
        "math",
        "numbers",
        "operator",
        "re",
        "statistics",
        "string",
        "typing",
        "unicodedata",
    ),
    *("msgspec", "numpy", "regex", "scipy", "unicode_segmentation_rs", "xxhash", "bayestream"),
    "time",  # for the bound on a token pattern
}
ABOVE_THE_STORE = ("engine", "operations", "jobs", "teacher")
OF_REDIS = (
    "redis",
    "bayestream.connection.server",
    "bayestream.store.writes",
    "bayestream.store.keys",
)


def sources(root):
    """By dotted name."""
    return {
        ".".join(path.relative_to(ROOT / root).with_suffix("").parts): path.read_text()
        for path in ROOT.glob(f"{root}/**/*.py")
    }


LIBRARY, FRONT_ENDS = sources("worker"), sources("cli") | sources("web")
PAGE = {path.stem: path.read_text() for path in ROOT.glob("web/**/*.js")}


def subclasses(kind):
    return {kind}.union(*map(subclasses, kind.__subclasses__()))


importlib.import_module("bayestream.operations.seed")  # It loads every class of error.
# What is damaged is a technical detail, which is a value of the problem `damaged`.
ERRORS = {each.__name__ for each in subclasses(BayestreamError)} - {"Damaged"}


def layer_of(module):
    return [*module.split("."), "__init__"][1]


def imports(source):
    """Each module, with the names that are taken from it."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from ((alias.name, []) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield "." * node.level + (node.module or ""), [alias.name for alias in node.names]


def imported(source):
    """In full: `from a import b` gives `a.b` if that is a module of ours, and otherwise `a`."""
    return {
        full if {(full := f"{module}.{name}"), f"{full}.__init__"} & LIBRARY.keys() else module
        for module, names in imports(source)
        for name in names or [""]
    }


def nodes(source, kind):
    return [node for node in ast.walk(ast.parse(source)) if isinstance(node, kind)]


def private_uses(name, source):
    found = [node.attr for node in nodes(source, ast.Attribute) if node.attr == "_store"]
    for module, names in imports(source):
        if module in PUBLIC:
            found += set(names) - {"__version__", *importlib.import_module(module).__all__}
        elif module.partition(".")[0] == "bayestream":
            found.append(module)
    return found


def wrong_way(name, source):
    if layer_of(name) not in LAYERS:
        return ["it has no place in LAYERS"]
    allowed = LAYERS[: LAYERS.index(layer_of(name)) + 1]
    return [
        module
        for module in imported(source)
        if module.startswith(".")
        or (module.partition(".")[0] == "bayestream" and layer_of(module) not in allowed)
    ]


def impure_uses(name, source):
    tops = {module.partition(".")[0] for module in imported(source)}
    calls = (node.func for node in nodes(source, ast.Call))
    called = {getattr(each, "id", None) or getattr(each, "attr", None) for each in calls}
    io = {"open", "print", "input", "load", "save", "fromfile", "tofile", "sleep"}
    return layer_of(name) in PURE and (tops - PURE_LIBRARIES) | (called & io)


def uses_of_redis(name, source):
    found = [module for module in imported(source) if module in OF_REDIS]
    found += re.findall(r"\.server\b|store\.keys\b|\.run_commit\b|change\.writes\b", source)
    return layer_of(name) in ABOVE_THE_STORE and found


def earlier_formats(name, source):
    return layer_of(name) != "upgrade" and re.findall(r"(?i)\bformat[ _][12]\b|EarlierHead", source)


def flag_names(name, source):
    """The embedded server gives Redis's own flags to its program."""
    found = re.findall(r"""(?<![\w-])--(?:[a-z{]|["'] *\+)[\w-]*""", source)
    return layer_of(name) != "problems" and name != "bayestream.connection.embedded" and found


def worded_in_place(name, source):
    """An error or a warning that gets a sentence, and not a problem."""
    found = []
    for call in nodes(source, ast.Call):
        called = ast.unparse(call.func)
        if (
            called in ERRORS
            and call.args
            and isinstance(call.args[0], ast.Constant | ast.JoinedStr)
        ):
            found.append(ast.unparse(call))
        if re.fullmatch(r"(log|logging.*)\.(warning|error)", called):
            found.append(ast.unparse(call))
    return found


def matched_sentences(name, source):
    """A test of the server's prose, or of any text against several words."""
    tests = r"\.(?:startsWith|endsWith|includes|indexOf|match|matchAll|search|replace|replaceAll)\("
    prose = r"(?:error\.error|error\.message|page_message|page_reason|\bwarning)\??"
    words = r"[A-Za-z]{2,} [A-Za-z]{2,}"
    patterns = [
        rf"{prose}(?:{tests}| [=!]==)",
        rf"""(?:{tests}|(?<!state )[=!]== )\s*["'`/][^"'`/\n]*{words}""",
        rf"{words}[^/\n]*/[a-z]*\.(?:test|exec)\(",
        r"\b(?:status|report)\.warnings\b",
    ]
    return [found for pattern in patterns for found in re.findall(pattern, source)]


def circle_in(library):
    graph = {name.removesuffix(".__init__"): imported(source) for name, source in library.items()}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return None


def breaches(rule, modules):
    return {name: found for name, source in modules.items() if (found := rule(name, source))}


@pytest.mark.parametrize(
    "rule", [wrong_way, impure_uses, uses_of_redis, earlier_formats, flag_names, worded_in_place]
)
def test_the_library_keeps_its_rules(rule):
    assert not breaches(rule, LIBRARY)


def test_front_ends_use_only_public_names():
    assert not breaches(private_uses, FRONT_ENDS)


def test_the_page_matches_no_sentence():
    assert len(PAGE) == len(list(ROOT.glob("web/**/*.js")))
    assert not breaches(matched_sentences, PAGE)


def test_no_imports_go_in_a_circle():
    assert not circle_in(LIBRARY)


def test_every_layer_exists_and_is_on_the_map():
    assert {layer_of(name) for name in LIBRARY} == {*LAYERS} > {*PURE, *ABOVE_THE_STORE}
    on_the_map = re.findall(r"`(\w+)(?:/|\.py)`", (ROOT / "docs" / "design.md").read_text())
    assert {*LAYERS} - {*on_the_map} == {"__init__"}


@pytest.mark.parametrize(
    ("rule", "module", "line"),
    [
        (wrong_way, "bayestream.store.store", "from bayestream.engine.decide import decide"),
        (wrong_way, "bayestream.text.features", "from bayestream import model"),
        (wrong_way, "bayestream.engine.decide", "import bayestream.upgrade.stores"),
        (wrong_way, "bayestream.model.labels", "from ..store import codec"),
        (impure_uses, "bayestream.model.labels", "import redis"),
        (impure_uses, "bayestream.quality.live", "from pathlib import Path"),
        (impure_uses, "bayestream.text.features", "open('x')"),
        (uses_of_redis, "bayestream.operations.undo", "store.server.call('PING')"),
        (uses_of_redis, "bayestream.jobs.erase", "from bayestream.store import writes"),
        (earlier_formats, "bayestream.jobs.backup", "from bayestream.upgrade import format_1"),
        (private_uses, "bayestream_cli.app", "from bayestream.store.keys import Keys"),
        (private_uses, "bayestream_cli.app", "from bayestream import store"),
        (private_uses, "bayestream_web.app", "model._store.read()"),
        (flag_names, "bayestream.operations.undo", "remedy = 'pass --since'"),
        (flag_names, "bayestream.operations.undo", "remedy = f'pass --{name}'"),
        (flag_names, "bayestream.operations.undo", "remedy = '--' + name"),
        (worded_in_place, "bayestream.operations.undo", "raise InvalidInput('no such label')"),
        (worded_in_place, "bayestream.files.reader", "raise Unclear(f'no column {name}')"),
        (worded_in_place, "bayestream.stream.worker", "log.warning('it is gone')"),
        (matched_sentences, "warnings", 'if (said.startsWith("accuracy fell")) return;'),
        (matched_sentences, "warnings", 'if (problem.page_message.includes("erase")) return;'),
        (matched_sentences, "warnings", "const dropped = text.match(/^(\\d+) were dropped/);"),
        (matched_sentences, "warnings", "if (/no worker/.test(text)) return;"),
        (matched_sentences, "sources", 'const lacks = error.error?.includes("--backlog");'),
    ],
)
def test_a_planted_line_is_found(rule, module, line):
    assert breaches(rule, {module: f"{(LIBRARY | FRONT_ENDS | PAGE)[module]}\n{line}"})


def test_a_planted_package_or_circle_is_found():
    assert breaches(wrong_way, {"bayestream.renamed.decide": ""})
    planted = LIBRARY["bayestream.model.kinds.base"] + "import bayestream.model.settings"
    assert circle_in(LIBRARY | {"bayestream.model.kinds.base": planted})
