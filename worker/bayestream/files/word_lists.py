"""Lists of stop words."""

import re
from pathlib import Path

from bayestream.errors import InvalidInput
from bayestream.files.text_file import TextFile
from bayestream.text.stop_words import ENGLISH


def read_stop_words(source: str) -> tuple[str, ...]:
    """`english`, or a file of words between spaces, commas or line ends."""
    if source.lower() == "english":
        return ENGLISH
    try:
        lines = list(TextFile(Path(source), source, "utf-8").lines())
    except (OSError, EOFError) as error:
        raise InvalidInput(f"--stop-words takes `english` or a file: {error}") from None
    except InvalidInput:
        raise InvalidInput(f"{source} is not UTF-8 text: save the stop words as UTF-8") from None
    text = " ".join(line for line in lines if not line.startswith("#"))
    words = {word.strip('"') for word in re.split(r"[\s,;]+", text)} - {""}
    if not words:
        raise InvalidInput(f"{source} holds no stop words")
    return tuple(sorted(words))
