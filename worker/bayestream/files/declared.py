"""What a user can say about how to read a file."""

from dataclasses import dataclass
from typing import Annotated

from bayestream.declaring import Option, options_of
from bayestream.text.tags import Named

FORMATS = ("csv", "json", "fasttext", "lines", "text", "mail", "mbox")


@dataclass(frozen=True)
class FileOptions:
    text_column: Annotated[str | None, Option("By name, or by number from 1.", http=("seed",))] = (
        None
    )
    label_column: Annotated[str | None, Option("By name, or by number from 1.", http=("seed",))] = (
        None
    )
    id_column: Annotated[str | None, Option("Take each row's id from it.", http=("seed",))] = None
    id_prefix: Annotated[
        str,
        Option(
            "Put it before each id, to keep two exports apart.", placeholder="TEXT", http=("seed",)
        ),
    ] = ""
    label: Annotated[
        Named | None,
        Option("The label of every text. Repeat for a set.", repeats=True, http=("seed",)),
    ] = None
    label_separator: Annotated[  # Empty for none.
        str | None, Option("What joins the labels in one cell.", placeholder="TEXT", http=("seed",))
    ] = None
    label_level: Annotated[
        int | None, Option("Which folders name the labels: 0 the path, 1 those in it.")
    ] = None
    format: Annotated[
        str | None,
        Option(
            f"One of {', '.join(FORMATS)}.", placeholder="FORMAT", choices=FORMATS, http=("seed",)
        ),
    ] = None
    encoding: Annotated[str, Option("Such as windows-1252 or utf-16.", http=("seed",))] = "utf-8"
    no_header: Annotated[bool, Option("The first row is data.", http=("seed",))] = False
    delimiter: Annotated[str | None, Option("One character, or `tab`.", http=("seed",))] = None
    quotes: Annotated[bool | None, Option("Whether quotes enclose fields.", http=("seed",))] = None
    sheet: Annotated[str | None, Option("The sheet of a workbook.", http=("seed",))] = None
    rows_at: Annotated[str | None, Option("The rows' dotted path in JSON.", http=("seed",))] = None


FILE_OPTIONS = options_of(FileOptions)
