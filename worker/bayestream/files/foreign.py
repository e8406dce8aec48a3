"""Names the formats that are not read, so that none is mistaken for CSV or a wrong encoding."""

import re
from collections.abc import Sequence
from contextlib import suppress

from bayestream.errors import InvalidInput
from bayestream.files.charsets import marked_codec
from bayestream.files.text_file import is_full_of_controls

_ADVICE = "save it as CSV, JSON Lines or xlsx"
_UNPACK = "unpack it first"

# Those that puremagic lacks, that hold no NUL, or that have a better remedy.
_SIGNATURES = {
    b"\xd0\xcf\x11\xe0": ("an old or encrypted Excel file, or a .doc or .msg", _ADVICE),
    b"!BDN": ("an Outlook mailbox", "export it as mbox"),
    b"%PDF-": ("PDF", "save its text"),
    b"ARROW1": ("Arrow or Feather", _ADVICE),
    b"\xff\xff\xff\xff": ("an Arrow stream", _ADVICE),
    b"FEA1": ("Feather", _ADVICE),
    b"Obj\x01": ("Avro", _ADVICE),
    b"ORC": ("ORC", _ADVICE),
    b"\x89HDF": ("HDF5", _ADVICE),
    b"\x93NUMPY": ("a NumPy array", _ADVICE),
    b"RDX": ("R data", _ADVICE),
    b"X\n\0\0": ("R data", _ADVICE),
    b"<stata_dta>": ("Stata data", _ADVICE),
    b"BZh": ("compressed with bzip2", _UNPACK),
    b"\xfd7zXZ": ("compressed with xz", _UNPACK),
    b"\x28\xb5\x2f\xfd": ("compressed with Zstandard", _UNPACK),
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


def _refusal(name: str, what: str, advice: str) -> InvalidInput:
    return InvalidInput(f"{name} is {what}, which Bayestream does not read: {advice}")


def refuse_binary(name: str, head: bytes) -> None:
    """By its first bytes. Any other file is decoded, and that error names the line."""
    if marked_codec(head):
        return
    start = head[:1024]
    is_binary = bool(_CONTROL.search(start)) or is_full_of_controls(start.decode("latin-1"))
    for signature, (what, advice) in _SIGNATURES.items():
        if head.startswith(signature) and (is_binary or not signature.isalnum()):
            raise _refusal(name, what, advice)
    if is_binary:
        import puremagic

        with suppress(puremagic.PureError):
            for kind in puremagic.magic_string(head):
                if len(kind.byte_match) > 2 and not kind.mime_type.startswith("text/"):
                    if kind.extension == ".tar":
                        raise _refusal(name, "a tar archive", _UNPACK)
                    raise _refusal(name, f"a binary file ({kind.name})", _ADVICE)


def refuse_other_text(name: str, suffix: str, start: str) -> None:
    found = (what for what, form in _TEXT_FORMATS.items() if re.match(form, start, re.IGNORECASE))
    if what := next(found, _TEXT_SUFFIXES.get(suffix)):
        raise _refusal(name, what, f"{_ADVICE}, or pass --file-format text or --file-format lines")


def refuse_other_zip(name: str, members: Sequence[str]) -> None:
    for member, what in _ZIP_MEMBERS.items():
        if member in members:
            raise _refusal(name, what, _ADVICE)
    if "[Content_Types].xml" not in members:
        raise _refusal(name, "a zip archive", _UNPACK)
