"""The one reader of users' files. docs/reference/files.md says what it accepts."""

from bayestream.files.declared import FORMATS
from bayestream.files.encoding_choices import encoding_choices
from bayestream.files.exports import EXPORT_COLUMNS, csv_rows, spreadsheet_safe
from bayestream.files.options import Row
from bayestream.files.text_file import decoded_lines
from bayestream.files.word_lists import read_stop_words
from bayestream.text.words import is_blank

__all__ = [
    "EXPORT_COLUMNS",
    "FORMATS",
    "Row",
    "csv_rows",
    "decoded_lines",
    "encoding_choices",
    "is_blank",
    "read_stop_words",
    "spreadsheet_safe",
]
