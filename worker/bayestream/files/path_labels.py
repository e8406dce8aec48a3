"""Which name in a path is the label: that of the path itself, or of what lies in it."""

import os
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from bayestream.files.findings import Findings
from bayestream.files.folders import holds_mail, is_maildir, sample_files, subfolders, visible
from bayestream.files.mailboxes import MBOX_SUFFIXES, has_several_mails, mail_format
from bayestream.files.options import ReadOptions
from bayestream.files.questions import Unclear, choose
from bayestream.files.text_file import TextFile
from bayestream.problems import joined, messages, problem
from bayestream.results import Problem

_VERDICTS = {"spam", "ham"}
_SPLITS = {"train", "training", "test", "testing", "dev", "val", "valid", "validation", "eval"}
_STRUCTURE = _SPLITS | {"cur", "new", "tmp"}
_NAMES_SHOWN = 8


def label_of(name: str, is_file: bool = False) -> str:
    """Without the dot of a Maildir's folder, or the suffix of an mbox."""
    suffixes = r"(\.(mbox|mbx|txt))?(\.gz)?" if is_file else r"\.mbox"
    return re.sub(rf"^\.|{suffixes}$", "", name, flags=re.IGNORECASE)


def own_label(path: Path) -> str:
    return label_of(os.path.basename(os.path.abspath(path)), not path.is_dir())


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", name.casefold()))


def _shown(names: Iterable[str]) -> str:
    ordered = sorted(set(names))
    shown = ", ".join(map(repr, ordered[:_NAMES_SHOWN]))
    return shown + ", ..." if len(ordered) > _NAMES_SHOWN else shown


def _is_structure(names: list[str]) -> bool:
    """One such name among others may well be a label: bus, plane and train."""
    words = list(map(_words, names))
    has_splits = {"train", "test"} <= set().union(*words)
    only_these = all(name.casefold() in _STRUCTURE for name in names)
    return has_splits or (only_these and bool(names)) or "cur" in names


def mailboxes_in(folder: Path) -> set[str]:
    """The mbox files that are named after labels, unlike single mails saved with a From line."""
    if is_maildir(folder):
        return set()
    files = [f for f in sample_files(folder) if mail_format(f.suffix, f.head()) == "mbox"]
    are_named = any(f.suffix in MBOX_SUFFIXES or f.path.stem.lower() in _VERDICTS for f in files)
    if are_named or (files and 2 * sum(map(has_several_mails, files)) >= len(files)):
        return {path.name for path in visible(folder) if path.is_file()}
    return set()


def _labels_in(folder: Path) -> list[str]:
    boxes = (folder / name for name in mailboxes_in(folder))
    mboxes = [label_of(path.name, True) for path in boxes if _is_mbox(path)]
    return [label_of(path.name) for path in subfolders(folder)] + mboxes


def _is_mbox(path: Path) -> bool:
    file = TextFile(path, str(path), "utf-8")
    return mail_format(file.suffix, file.head()) == "mbox"


def _ask(levels: dict[int, list[str]], cause: Problem, options: ReadOptions) -> int:
    offered = {level: _shown(names) for level, names in levels.items() if names}
    choices = [
        problem("unclear_folder_labels.level", names=names, level=level)
        for level, names in offered.items()
    ]
    question = problem("unclear_folder_labels.question", cause=cause)
    refusal = problem("unclear_folder_labels", cause=cause, levels=joined(" or ", choices))
    return list(offered)[choose(options.ask, question, messages(choices), refusal)]


def _own_level(path: Path, options: ReadOptions) -> int | None:
    """For an mbox, a Maildir or a flat folder. Its name may be only `Inbox` or `export`."""
    if not options.needs_labels:
        return None
    name = own_label(path)
    if name.casefold() in _VERDICTS or (options.one_of_several and not _is_structure([name])):
        return 0
    return _ask({0: [name]}, problem("unclear_folder_labels.only_own_name"), options)


def _folder_level(folder: Path, options: ReadOptions, findings: Findings) -> int | None:
    inside = _labels_in(folder)
    own = own_label(folder)
    if not inside or is_maildir(folder) or folder.suffix == ".mbox":  # Apple Mail's is a folder.
        return _own_level(folder, options) if any(visible(folder)) else None
    if _is_structure(inside):
        deeper = [name for path in subfolders(folder) for name in _labels_in(path)]
        cause = problem("unclear_folder_labels.structure", names=_shown(inside))
        return _ask({2: deeper, 0: [] if deeper else [own], 1: inside}, cause, options)
    is_one_verdict = own.casefold() in _VERDICTS and not any(_words(n) & _VERDICTS for n in inside)
    folders = [folder, *subfolders(folder)[:_NAMES_SHOWN]]
    if is_one_verdict and any(is_maildir(each) or holds_mail(each) for each in folders):
        return _ask({0: [own], 1: inside}, problem("unclear_folder_labels.own_name"), options)
    if odd := [name for name in inside if name.casefold() in ("new", "tmp", "train", "test")]:
        findings.notes.append(problem("odd_folder_label", names=_shown(odd)))
    return 1


def _level(path: Path, options: ReadOptions, findings: Findings) -> int | None:
    """None if no name is a label."""
    if not options.reads_labels:
        return None
    if options.label_level is not None:
        return options.label_level
    return _folder_level(path, options, findings) if path.is_dir() else _own_level(path, options)


class PathLabels:
    """The labels that a folder or an mbox gives its rows."""

    def __init__(self, path: Path, options: ReadOptions, findings: Findings) -> None:
        self._path = path
        self._level = _level(path, options, findings)
        self._mailboxes = lru_cache(maxsize=64)(mailboxes_in)
        if self._level and not path.is_dir():
            raise Unclear(problem("bad_file_option.label_level_of_file"))
        self._own = own_label(path)
        if self._level == 0:
            findings.columns["label"] = f"its name, {self._own}"

    def of(self, inside: Path) -> str | None:
        if self._level is None:
            return None
        if self._level == 0:
            return self._own
        if len(inside.parts) > self._level:
            return label_of(inside.parts[self._level - 1])
        is_at_level = len(inside.parts) == self._level
        if is_at_level and inside.name in self._mailboxes(self._path / inside.parent):
            return label_of(inside.name, is_file=True) if _is_mbox(self._path / inside) else None
        return None
