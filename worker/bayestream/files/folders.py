"""Folders of texts or mails, and Maildirs."""

import os
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from pathlib import Path

from bayestream.errors import InvalidInput
from bayestream.files.column_names import LABEL_NAMES, best_named
from bayestream.files.findings import Findings
from bayestream.files.foreign import refuse_binary
from bayestream.files.formats import TABLE_SUFFIXES, file_rows
from bayestream.files.mailboxes import (
    MAIL_SUFFIXES,
    MBOX_SUFFIXES,
    has_mail_header,
    mail_format,
    mail_rows,
)
from bayestream.files.options import Labels, RawRow, ReadOptions
from bayestream.files.questions import Unclear
from bayestream.files.spool import Spool
from bayestream.files.text_file import TextFile
from bayestream.problems import at, problem

_SYSTEM_FILES = ("Thumbs.db", "desktop.ini", "__MACOSX")
_MAILDIR_PARTS = ("cur", "new", "tmp")
_MAIL_SERVER_FILE = re.compile("dovecot|courier|maildir|subscriptions")
_FILES_SAMPLED = 30
_NOT_A_MAIL = problem("not_a_mail")


def _sorted_names(folder: Path) -> Iterator[str]:
    """Sorted on disk, since a mailbox may have millions."""
    with closing(Spool()) as spool, os.scandir(folder) as found:
        spool.run("CREATE TABLE names (name)")
        spool.run_for_each("INSERT INTO names VALUES (?)", ([os.fsencode(e.name)] for e in found))
        for (name,) in spool.select("SELECT name FROM names ORDER BY name"):
            yield os.fsdecode(name)


def visible(folder: Path) -> Iterator[Path]:
    names = _sorted_names(folder)
    return (folder / name for name in names if name[0] != "." and name not in _SYSTEM_FILES)


def is_maildir(folder: Path) -> bool:
    """Copies and archives drop the empty ones of `cur`, `new` and `tmp`."""
    cur, new = (folder / "cur").is_dir(), (folder / "new").is_dir()
    if cur == new:
        return cur
    return not any(path.is_dir() and path.name not in _MAILDIR_PARTS for path in visible(folder))


def subfolders(folder: Path) -> list[Path]:
    own = _MAILDIR_PARTS if is_maildir(folder) else ()
    return [path for path in visible(folder) if path.name not in own and path.is_dir()]


def sample_files(folder: Path) -> list[TextFile]:
    paths = islice(filter(Path.is_file, visible(folder)), _FILES_SAMPLED)
    return [TextFile(path, str(path), "utf-8") for path in paths]


def holds_mail(folder: Path) -> bool:
    """Mail programs keep an index or two beside each mailbox, hence a third."""
    files = sample_files(folder)
    mails = sum(bool(mail_format(file.suffix, file.head(), in_folder=True)) for file in files)
    return bool(files) and 3 * mails >= len(files)


def _files(folder: Path, root: Path, in_maildir: bool = False) -> Iterator[tuple[Path, bool]]:
    """Each file, and whether it is one of a Maildir's mails."""
    is_mailbox = is_maildir(folder)
    for path in visible(folder):
        if is_mailbox and (path.name == "tmp" or _MAIL_SERVER_FILE.match(path.name)):
            continue
        if path.is_file():
            yield path, in_maildir
        # Only a link that stands for a label is followed, so there can be no loop.
        elif path.is_dir() and (not path.is_symlink() or _leads_away(path, root)):
            yield from _files(path, root, is_mailbox and path.name in _MAILDIR_PARTS)


def _leads_away(link: Path, root: Path) -> bool:
    target, home = link.resolve(), root.resolve()
    return link.parent == root and not (target.is_relative_to(home) or home.is_relative_to(target))


def _text_row(file: TextFile, head: bytes, place: str) -> RawRow:
    refuse_binary(file.name, head)
    return RawRow(place, file.as_one_text())


def _table_rows(
    file: TextFile, options: ReadOptions, findings: Findings, place: str
) -> Iterator[RawRow]:
    """Each record is an example. Its label is its folder's, so it must have none of its own."""
    own = Findings(file.name)
    try:
        for row in file_rows(file, replace(options, labels=Labels.UNUSED, label_column=None), own):
            if options.reads_labels and (
                options.label_column or best_named(own.other_columns, LABEL_NAMES, only_whole=True)
            ):
                raise Unclear(problem("labels_inside_folder"))
            yield row._replace(place=f"{place}:{row.place}")
    except Unclear as error:
        raise Unclear(at(place, error.problem)) from None
    findings.notes += (at(place, note) for note in own.notes)
    findings.time_column = findings.time_column or own.time_column


def folder_rows(
    folder: Path, options: ReadOptions, findings: Findings
) -> Iterator[tuple[Path, RawRow]]:
    """Each row, with the path of its file inside the folder."""
    if options.format not in (None, "text", "mail", "mbox"):
        raise InvalidInput(problem("bad_file_option.format_of_folder", folder=str(folder)))
    findings.format, findings.unit = "a folder of texts", "file"
    if is_maildir(folder) and (inner := sorted(filter(is_maildir, folder.glob(".*/")))):
        findings.notes.append(problem("unread_mail_folders", folders=[path.name for path in inner]))
    among_mails = lru_cache(maxsize=64)(holds_mail)
    for path, in_maildir in _files(folder, folder):
        inside = path.relative_to(folder)
        file = TextFile(path, str(path), options.encoding)
        head = file.head()
        form = options.format
        expects_mail = not form and (in_maildir or among_mails(path.parent))
        if not form and in_maildir:
            form = "mail" if has_mail_header(head) or mail_format("", head) else None
        elif not form and (expects_mail or file.suffix in MAIL_SUFFIXES + MBOX_SUFFIXES):
            form = mail_format(file.suffix, head)
        if form in ("mail", "mbox"):
            findings.format = "a folder of mails"
            for row in mail_rows(file, form == "mbox", options, findings, str(inside)):
                yield inside, row
        elif expects_mail and not in_maildir and file.suffix != ".txt":
            findings.skipped.add(_NOT_A_MAIL, str(inside))
        elif not form and file.suffix in TABLE_SUFFIXES:
            findings.format = "a folder of tables"
            yield from ((inside, row) for row in _table_rows(file, options, findings, str(inside)))
        else:
            yield inside, _text_row(file, head, str(inside))
