"""Writes worker/bayestream/model/words/tables.py, which is part of the storage format.

Run it with Python 3.11, whose unicodedata is Unicode 14. It installs its sources, at fixed
versions, in a temporary folder. A table never changes: new word rules get a new table.
"""

import re
import subprocess
import sys
import tempfile
import textwrap
import unicodedata
from pathlib import Path

TARGET = Path(__file__).resolve().parents[1] / "worker/bayestream/model/words/tables.py"
SOURCES = ["regex==2026.12.23"]
OLD_REGEX = "regex==2024.4.16"
EVERY = "".join(map(chr, range(sys.maxunicode + 1)))
EMOJI = r"[\p{Extended_Pictographic}\p{Regional_Indicator}\u20e3]"
INVISIBLE = r"[\p{Cf}\p{Default_Ignorable_Code_Point}]"
SWEEP = """import sys, regex
print(*(code for code in range(sys.maxunicode + 1) if regex.match(sys.argv[1], chr(code))))"""


def install(folder, *packages):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", folder]
    subprocess.run([*pip, *packages], check=True)


def matching(pattern, folder):
    """In a process of its own, because two versions of regex cannot share one."""
    codes = subprocess.check_output([sys.executable, "-c", SWEEP, pattern], cwd=folder)
    return {chr(int(code)) for code in codes.split()}


def ranges(characters):
    flags = "".join("x" if character in characters else " " for character in EVERY)
    spans = ((run.start(), run.end() - 1) for run in re.finditer("x+", flags))
    return " ".join(f"{first:X}" + f"-{last:X}" * (last > first) for first, last in spans)


def in_categories(*categories):
    return {character for character in EVERY if unicodedata.category(character) in categories}


def is_reordered(character):
    return all(map(unicodedata.combining, unicodedata.normalize("NFKD", character)))


def tables(new, old):
    emoji, old_emoji = matching(EMOJI, new), matching(EMOJI, old)
    assert emoji <= old_emoji
    assert matching(INVISIBLE, new) == matching(INVISIBLE, old)
    return {
        "INVISIBLE": ranges(matching(INVISIBLE, new)),
        "EMOJI": ranges(emoji),
        "FORMER_EMOJI": ranges(old_emoji - emoji),
        "UNASSIGNED": ranges(in_categories("Cn")),
        "REORDERED": ranges(set(filter(is_reordered, EVERY))),
    }


def main():
    if unicodedata.unidata_version != "14.0.0":
        sys.exit("run this with Python 3.11")
    with tempfile.TemporaryDirectory() as new, tempfile.TemporaryDirectory() as old:
        install(new, *SOURCES)
        install(old, OLD_REGEX)
        made = tables(new, old)
    parts = ['"""Code points in hexadecimal. Made by scripts/unicode_tables.py: do not edit."""']
    for name, table in made.items():
        parts.append(f'{name} = """\n{textwrap.fill(table, 100, break_on_hyphens=False)}\n"""')
    TARGET.write_text("\n\n".join(parts) + "\n")


if __name__ == "__main__":
    main()
