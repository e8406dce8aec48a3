"""Files that cannot be read, or not in the way that was tried."""

from bayestream.problems.templates import Wording

_NOT_READ = "{file} is {format}, which Bayestream does not read: "
_SAVE_AS_TABLE = _NOT_READ + "save it as CSV, JSON Lines or xlsx"
_OF_XLSX = "for xlsx: save it as CSV"
_OF_A_MAIL = "the mail is over the limit of "
_ROWS_COULD_BE = "the rows could be at {paths}: "

WORDINGS = {
    "unreadable_file": Wording("cannot read {file}: {cause}"),
    "unsupported_format": Wording(_SAVE_AS_TABLE),
    "unsupported_format.archive": Wording(_NOT_READ + "unpack it first"),
    "unsupported_format.outlook": Wording(_NOT_READ + "export it as mbox"),
    "unsupported_format.pdf": Wording(_NOT_READ + "save its text"),
    "unsupported_format.text": Wording(
        _SAVE_AS_TABLE,
        cli=", or pass --file-format text or --file-format lines",
        page=", or set “Format” to “text” or “lines”",
        controls=("format",),
    ),
    "parquet_not_installed": Wording(
        "{file} is Parquet, which needs one more package: ",
        cli="pip install pyarrow",
        page="save it as CSV, or have an admin install pyarrow",
    ),
    "encrypted_file": Wording("{file} is encrypted: save it without a password"),
    "damaged_file.parquet": Wording("{file} is a damaged Parquet file: {cause}"),
    "damaged_file.xlsx": Wording(
        "{file} is damaged, or is a zip file that is no xlsx workbook: save it as xlsx or CSV"
    ),
    "wrong_encoding": Wording(
        "{file}, line {line} is not {encoding} text: ",
        cli="pass --encoding with the one that it was saved in, "
        "such as windows-1252 (Western European), windows-1250 (Central European) or "
        "windows-1251 (Cyrillic)",
        page="save the file again as UTF-8, or choose its “Encoding”",
        controls=("encoding",),
    ),
    "wrong_encoding.nuls": Wording(
        "{file} starts with too many NULs for {encoding} text: if it is UTF-16 with no "
        "byte-order mark, ",
        cli="pass --encoding utf-16-le or utf-16-be",
        page="save it again as UTF-8, or choose its “Encoding”",
        controls=("encoding",),
    ),
    # Limits.
    "file_over_limit.line": Wording("{file}, line {line} is longer than {limit:,} characters"),
    "file_over_limit.text": Wording("{file} is over {mebibytes} MiB, the limit for a text"),
    "file_over_limit.json": Wording(
        "{file} is over {mebibytes} MiB, the limit for JSON: save it as JSON Lines"
    ),
    "file_over_limit.depth": Wording(
        "{file}, line {line} is nested more than {limit} deep, the limit for JSON"
    ),
    "file_over_limit.keys": Wording("its objects have {count:,} keys; the limit is {limit:,}"),
    "file_over_limit.xlsx": Wording(
        "{file} unpacks to more than {mebibytes} MiB, the limit " + _OF_XLSX
    ),
    "file_over_limit.xlsx_tags": Wording(
        "{file} has a row or a part of over {limit:,} XML tags, the limit " + _OF_XLSX
    ),
    "file_over_limit.xlsx_cells": Wording(
        "{file} goes past row {rows:,} or {cells:,} empty cells, the limits " + _OF_XLSX
    ),
    "temporary_disk_full": Wording(
        "cannot write a temporary file ({cause}): ",
        cli="free some space, or set TMPDIR to a folder that has more",
        page="an admin must free some space on the server",
    ),
    # CSV.
    "unclosed_quote": Wording(
        "{file}, line {line}: a quoted field is not closed properly ({cause}). Mend the row, or ",
        cli="pass --no-quotes if quotation marks are plain text in this file.",
        page="set “Quotation marks” to “Are plain text” if that is what they are in this file.",
        controls=("quotes",),
    ),
    "unclear_quotes": Wording(
        "{file}, line {line}: a quotation mark joins lines that each look like a whole row. ",
        cli="Pass --no-quotes if they are rows, or --quotes if not.",
        page="Set “Quotation marks” to “Are plain text” if they are rows, "
        "or to “Enclose cells” if not.",
        controls=("quotes",),
    ),
    "too_many_cells": Wording(
        "{file}, line {line} has {count} fields, not {expected}: "
        "put quotes round a text that holds {delimiter!r}"
    ),
    # JSON.
    "invalid_json_file": Wording(
        "{file}, line {line} is not valid JSON ({cause}): "
        "the file must have one object on each line, or be one array or object"
    ),
    "mixed_json_rows.array": Wording("{file}, {unit} {number} is not a JSON array"),
    "mixed_json_rows.object": Wording("{file}, {unit} {number} is not a JSON object"),
    "mixed_json_rows.example": Wording(
        "{unit} {number} is not an exported example, as the others are"
    ),
    "unclear_json_rows": Wording(
        _ROWS_COULD_BE,
        cli="choose with --rows-at",
        page="choose with “Rows at”",
        controls=("rows_at",),
    ),
    "unclear_json_rows.not_there": Wording(
        "there are no rows at {given!r}, but " + _ROWS_COULD_BE,
        cli="choose with --rows-at",
        page="choose with “Rows at”",
        controls=("rows_at",),
    ),
    "unclear_json_rows.question": Wording("Where are the rows?"),
    # Workbooks.
    "unclear_sheet": Wording(
        "it has the sheets {sheets:quoted}: choose one with ",
        cli="--sheet",
        page="“Sheet”",
        controls=("sheet",),
    ),
    "unclear_sheet.question": Wording("Which sheet holds the rows?"),
    "unread_sheets": Wording(
        "read only the sheet {sheet!r}: ",
        cli="--sheet chooses",
        page="“Sheet” can choose another",
        controls=("sheet",),
    ),
    # Mail.
    "empty_mail": Wording("the mail is empty"),
    "malformed_mail": Wording("the mail's headers are malformed ({cause})"),
    "mail_over_limit.size": Wording(_OF_A_MAIL + "{mebibytes} MiB"),
    "mail_over_limit.lines": Wording(_OF_A_MAIL + "{limit:,} lines"),
    "mail_over_limit.parts": Wording(_OF_A_MAIL + "{limit:,} parts"),
    "mail_over_limit.depth": Wording(_OF_A_MAIL + "{limit} levels of parts"),
    "unread_mail_folders": Wording(
        "its mail folders {folders:listed} are read only if you name them"
    ),
}
