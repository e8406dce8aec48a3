"""Files of mail: one mail, or an mbox."""

import codecs
import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice, pairwise, takewhile

from bayestream.errors import InvalidInput
from bayestream.files.column_names import plain_name
from bayestream.files.findings import Findings
from bayestream.files.mail import read_mail
from bayestream.files.mime import MAX_MAIL_BYTES
from bayestream.files.options import RawRow, ReadOptions
from bayestream.files.text_file import TextFile
from bayestream.problems import problem

MBOX_SUFFIXES, MAIL_SUFFIXES = (".mbox", ".mbx"), (".eml", ".emlx")
MAIL_ID = "a digest of the mail"

_TRANSPORT_HEADERS = {b"received", b"return-path", b"delivered-to", b"message-id", b"mime-version"}
_TRANSPORT_HEADERS |= {b"content-type", b"content-transfer-encoding"}
_USUAL_HEADERS = {b"from@", b"subject", b"to", b"date"}
_HEADER = re.compile(rb"[!-9;-~]{1,100}:")
_ENVELOPE = re.compile(rb"From (?:\S*\s*$|.{0,300}\d:\d\d)")
_ESCAPED_FROM = re.compile(rb">+From ")
_LONGEST_PIECE = 2**16
# Mail programs leave a deleted mail in its mailbox, with a mark, until they compact that.
_DELETED = re.compile(
    rb"^(?:x-mozilla-status: *[0-9a-f]{3}[89a-f]|x-status: *[a-z]*d"
    rb"|x-mozilla-status2: *[0-9a-f]{2}[2367abef])",
    re.IGNORECASE | re.MULTILINE,
)
_DELETED_IN_MAILDIR = re.compile(r"[:;!_]2,[A-S]*T[A-Za-z]*$")
_DELETED_IN_EMLX = 2
_GMAIL_LABELS = re.compile(rb"^x-gmail-labels:(.*(?:\n[ \t].*)*)", re.IGNORECASE | re.MULTILINE)

_MARKED_AS_DELETED = problem("deleted_mail")
_BROKEN_PART = problem("broken_mail_part")


def _starts_mail(line: bytes, following: bytes) -> bool:
    """Many programs do not escape a sentence that starts with From."""
    return bool(_ENVELOPE.match(line) and _HEADER.match(following))


def _lines_of(head: bytes) -> list[bytes]:
    return head.removeprefix(codecs.BOM_UTF8).lstrip().splitlines()


def _header_names(head: bytes) -> set[bytes]:
    """Those of the header that the file starts with, if it does."""
    names = set()
    for line in _lines_of(head):
        if header := _HEADER.match(line):
            name = header[0][:-1].lower()
            names.add(b"from@" if name == b"from" and b"@" in line else name)
        elif line[:1] not in (b" ", b"\t"):
            break
    return names


def has_mail_header(head: bytes) -> bool:
    return bool(_header_names(head) & (_USUAL_HEADERS | _TRANSPORT_HEADERS))


def mail_format(suffix: str, head: bytes, in_folder: bool = False) -> str | None:
    """A folder of texts may hold postings or tickets, so there it takes more to be a mail."""
    if suffix in MAIL_SUFFIXES:
        return "mail"
    first, second, *_ = [*_lines_of(head), b"", b""]
    if _starts_mail(first, second) or (suffix in MBOX_SUFFIXES and first[:5] in (b"From ", b"")):
        return "mbox"
    names = _header_names(head)
    usual = len(names & _USUAL_HEADERS)
    is_sent = usual + len(names & _TRANSPORT_HEADERS) > 1 and names & _TRANSPORT_HEADERS
    is_written = b"from@" in names and usual > (2 if in_folder else 1)
    return "mail" if is_sent or is_written else None


def _raw_mails(file: TextFile) -> Iterator[tuple[int, bytes]]:
    """Each mail and its line. The module `mailbox` cannot stream, nor read gzip or a pipe."""
    with io.TextIOWrapper(file.open(), "latin-1") as stream:  # Any line ends; bytes unchanged.
        pieces = iter(partial(stream.readline, _LONGEST_PIECE), "")
        lines = (piece.encode("latin-1") for piece in pieces)
        line = next(lines, b"").removeprefix(codecs.BOM_UTF8)
        mail = bytearray()
        start = number = 1
        is_whole_line = True
        for following in chain(lines, [b""]):
            if is_whole_line and line[:5] == b"From " and _starts_mail(line, following):
                if mail.strip():
                    yield start, bytes(mail)
                mail = bytearray()
                start = number
            elif len(mail) <= MAX_MAIL_BYTES:
                mail += line[1:] if line[:1] == b">" and _ESCAPED_FROM.match(line) else line
            is_whole_line = line[-1:] == b"\n"
            if is_whole_line:
                number += 1
            line = following
        if mail.strip():
            yield start, bytes(mail)


def has_several_mails(file: TextFile) -> bool:
    return len(list(islice(_raw_mails(file), 2))) == 2


def _header_block(raw: bytes) -> bytes:
    return raw[:_LONGEST_PIECE].replace(b"\r\n", b"\n").lstrip().partition(b"\n\n")[0]


def _gmail_verdict(raw: bytes) -> str | None:
    if not (found := _GMAIL_LABELS.search(_header_block(raw))):
        return None
    return "Spam" if b"spam" in map(bytes.strip, found[1].lower().split(b",")) else "Not spam"


def labels_itself(file: TextFile, options: ReadOptions) -> bool:
    """Gmail's export puts spam and other mail in one mbox, whose name is then no label."""
    if not options.reads_labels or options.label_level is not None:
        return False
    verdicts = takewhile(bool, (_gmail_verdict(raw) for _, raw in _raw_mails(file)))
    return any(first != second for first, second in pairwise(verdicts))


def _of_emlx(data: bytes) -> tuple[bytes, bool]:
    """Apple's mail, between its length and its properties, and whether it is deleted."""
    rest = data.partition(b"\n")[2]
    mail, start, properties = rest.rpartition(b"<?xml")
    flags = re.search(rb"<key>flags</key>\s*<integer>(\d{1,20})", properties)
    if not (start and b"<plist" in properties):
        return rest, False
    return mail, bool(flags and int(flags[1]) & _DELETED_IN_EMLX)


def _row(raw: bytes, place: int | str, findings: Findings) -> RawRow:
    mail = read_mail(raw)
    if mail.broken_parts:
        findings.broken_parts += mail.broken_parts
        findings.mended.add(_BROKEN_PART, place)
    attributes: dict[str, list[str]] = {}
    for name, value in mail.document.attributes:
        attributes.setdefault(name, []).append(value)
    return RawRow(
        place,
        mail.document.text,
        id=mail.id,
        fields=dict(mail.document.fields),
        attributes=attributes,
        time=mail.date,
    )


def _place_of_mail(path: str, line: int) -> int | str:
    if not path:
        return line
    return f"{path}:{line}" if line > 1 else path


def mail_rows(
    file: TextFile, is_mbox: bool, options: ReadOptions, findings: Findings, place: str = ""
) -> Iterator[RawRow]:
    """`place` is the file's path within a folder. A mail past a limit costs only itself."""
    findings.columns["id"] = MAIL_ID
    if options.reads_times and plain_name(options.time_column or "date") == "date":
        findings.time_column = "Date"
    is_deleted = bool(_DELETED_IN_MAILDIR.search(file.name))
    has_verdicts = is_mbox and labels_itself(file, options)
    if has_verdicts:
        findings.columns["label"] = "Spam or not, by X-Gmail-Labels"
    if is_mbox:
        mails = _raw_mails(file)
    else:
        with file.open() as stream:
            raw = stream.read(MAX_MAIL_BYTES + 1)
        if file.suffix == ".emlx":
            raw, is_deleted = _of_emlx(raw)
        mails = iter([(1, raw)])
    for line, raw in mails:
        where = _place_of_mail(place, line)
        if is_deleted or _DELETED.search(_header_block(raw)):
            findings.skipped.add(_MARKED_AS_DELETED, where)
            continue
        try:
            row = _row(raw, where, findings)
            yield row._replace(label=_gmail_verdict(raw)) if has_verdicts else row
        except InvalidInput as error:
            findings.skipped.add(problem("unreadable_mail", cause=error.problem), where)
