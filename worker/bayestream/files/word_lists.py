"""Lists of stop words."""

import re
from pathlib import Path

from bayestream.errors import InvalidInput
from bayestream.files.text_file import TextFile
from bayestream.problems import problem
from bayestream.text.stop_words import ENGLISH


def read_stop_words(source: str) -> tuple[str, ...]:
    """`english`, or a file of words between spaces, commas or line ends."""
    if source.lower() == "english":
        return ENGLISH
    try:
        lines = list(TextFile(Path(source), source, "utf-8").lines())
    except (OSError, EOFError) as error:
        raise InvalidInput(problem("bad_stop_word_file", cause=error)) from None
    except InvalidInput:
        raise InvalidInput(problem("bad_stop_word_file.encoding", file=source)) from None
    text = " ".join(line for line in lines if not line.startswith("#"))
    words = {word.strip('"') for word in re.split(r"[\s,;]+", text)} - {""}
    if not words:
        raise InvalidInput(problem("bad_stop_word_file.empty", file=source))
    return tuple(sorted(words))
