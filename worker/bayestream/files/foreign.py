"""Names the formats that are not read, so that none is mistaken for CSV or a wrong encoding."""

import re
from collections.abc import Sequence
from contextlib import suppress

from bayestream.errors import InvalidInput
from bayestream.files.charsets import marked_codec
from bayestream.files.text_file import is_full_of_controls
from bayestream.problems import problem

_OUTLOOK, _PDF, _TAR, _ZIP = "an Outlook mailbox", "PDF", "a tar archive", "a zip archive"
_COMPRESSED = {
    b"BZh": "compressed with bzip2",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
}
# Those that puremagic lacks, that hold no NUL, or that have a better remedy.
_SIGNATURES = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel file, or a .doc or .msg",
    b"!BDN": _OUTLOOK,
    b"%PDF-": _PDF,
    b"ARROW1": "Arrow or Feather",
    b"\xff\xff\xff\xff": "an Arrow stream",
    b"FEA1": "Feather",
    b"Obj\x01": "Avro",
    b"ORC": "ORC",
    b"\x89HDF": "HDF5",
    b"\x93NUMPY": "a NumPy array",
    b"RDX": "R data",
    b"X\n\0\0": "R data",
    b"<stata_dta>": "Stata data",
    **_COMPRESSED,
}
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19]")

_TEXT_FORMATS = {
    "ARFF": r"(?:%.*+\s*+)*+@relation\s",
    # Unless each line is a page of its own.
    "HTML": r"<(?:!doctype html|html|table)[\s>](?!.*</(?:html|table)>.*+\s++\S)",
    "XML": r"<\?xml\s",
    "RTF": r"\{\\rtf",
    "a Git LFS pointer": r"version \S+git-lfs\S+\s+oid ",
    "an SQL dump": r"(?:--\s+)+(?:MySQL|MariaDB|PostgreSQL database) dump|PRAGMA foreign_keys",
    "a Markdown table": r"\|.*+\n\|[ :|]*---",
}
_TEXT_SUFFIXES = {".xml": "XML", ".html": "HTML", ".htm": "HTML", ".yaml": "YAML", ".yml": "YAML"}
_TEXT_SUFFIXES |= {".toml": "TOML", ".sql": "SQL", ".arff": "ARFF", ".conllu": "CoNLL-U"}

_ZIP_MEMBERS = {
    "xl/workbook.bin": "a binary Excel workbook (xlsb)",
    "word/document.xml": "a Word document (docx)",
    "ppt/presentation.xml": "a PowerPoint file (pptx)",
    "content.xml": "an OpenDocument file (ods or odt)",
    "Index/Document.iwa": "an Apple Numbers or Pages file",
}


def _refusal(name: str, what: str) -> InvalidInput:
    if what in (_TAR, _ZIP, *_COMPRESSED.values()):
        return InvalidInput(problem("unsupported_format.archive", file=name, format=what))
    if what == _OUTLOOK:
        return InvalidInput(problem("unsupported_format.outlook", file=name, format=what))
    if what == _PDF:
        return InvalidInput(problem("unsupported_format.pdf", file=name, format=what))
    return InvalidInput(problem("unsupported_format", file=name, format=what))


def refuse_binary(name: str, head: bytes) -> None:
    """By its first bytes. Any other file is decoded, and that error names the line."""
    if marked_codec(head):
        return
    start = head[:1024]
    is_binary = bool(_CONTROL.search(start)) or is_full_of_controls(start.decode("latin-1"))
    for signature, what in _SIGNATURES.items():
        if head.startswith(signature) and (is_binary or not signature.isalnum()):
            raise _refusal(name, what)
    if is_binary:
        import puremagic

        with suppress(puremagic.PureError):
            for kind in puremagic.magic_string(head):
                if len(kind.byte_match) > 2 and not kind.mime_type.startswith("text/"):
                    if kind.extension == ".tar":
                        raise _refusal(name, _TAR)
                    raise _refusal(name, f"a binary file ({kind.name})")


def refuse_other_text(name: str, suffix: str, start: str) -> None:
    found = (what for what, form in _TEXT_FORMATS.items() if re.match(form, start, re.IGNORECASE))
    if what := next(found, _TEXT_SUFFIXES.get(suffix)):
        raise InvalidInput(problem("unsupported_format.text", file=name, format=what))


def refuse_other_zip(name: str, members: Sequence[str]) -> None:
    for member, what in _ZIP_MEMBERS.items():
        if member in members:
            raise _refusal(name, what)
    if "[Content_Types].xml" not in members:
        raise _refusal(name, _ZIP)
