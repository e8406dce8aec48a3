"""Writes worker/bayestream/text/words/tables.py, which is part of the storage format.

Run it with Python 3.11, whose unicodedata is Unicode 14. It installs its sources, at fixed
versions, in a temporary folder. A table never changes: new word rules get a new table.
"""

import json
import re
import subprocess
import sys
import tempfile
import textwrap
import unicodedata
from pathlib import Path

TARGET = Path(__file__).resolve().parents[1] / "worker/bayestream/text/words/tables.py"
SOURCES = ["regex==2026.12.23", "anyascii==0.3.3", "confusable-homoglyphs==3.3.1"]
OLD_REGEX = "regex==2024.4.16"
EVERY = "".join(map(chr, range(sys.maxunicode + 1)))
EMOJI = r"[\p{Extended_Pictographic}\p{Regional_Indicator}\u20e3]"
INVISIBLE = r"[\p{Cf}\p{Default_Ignorable_Code_Point}]"
OTHER_ALPHABETS = ("CYRILLIC", "GREEK", "ARMENIAN", "CHEROKEE", "COPTIC", "LISU")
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


def pairs(mapping):
    return " ".join(
        f"{ord(key):X}:" + ",".join(f"{ord(character):X}" for character in value)
        for key, value in sorted(mapping.items())
    )


def named(characters, pattern):
    """Those that normalising leaves, in order."""
    return [
        character
        for character in sorted(characters)
        if re.match(pattern, unicodedata.name(character, ""))
        and unicodedata.is_normalized("NFKC", character)
    ]


def base(character):
    return unicodedata.normalize("NFD", character)[0]


def is_plain(letters):
    return letters.isascii() and letters.isalpha()


def look_alikes(foreign, confusables, styled):
    """Unicode's confusables, with the gaps filled from small capitals and from the other case."""

    def listed(letter):
        for entry in confusables.get(base(letter), []):
            twin = styled.get(entry["c"][0], entry["c"][0])
            if is_plain(twin) and not any(map(str.isalpha, entry["c"][1:])):
                return twin.lower() if letter.islower() else twin.replace("l", "I")
        return ""

    twins = {letter: listed(letter) or listed(letter.upper()[0]).lower() for letter in foreign}
    del twins["μ"]  # A microgram is no milligram.
    return {letter: twin for letter, twin in twins.items() if twin}


def twins_in(alphabet, confusables):
    found = {}
    for letter in alphabet + alphabet.upper():
        for entry in confusables.get(letter, []):
            twin = entry["c"].replace("l", "I")
            if is_plain(twin) and len(twin) == 1 and twin.islower() == letter.islower():
                found.setdefault(twin, letter)
    return found


def folding_tables(folder):
    sys.path.insert(0, folder)
    from anyascii import anyascii

    confusables = json.loads(Path(folder, "confusable_homoglyphs/confusables.json").read_bytes())
    letters = {each for each in in_categories("Lu", "Ll", "Lt", "Lo") if each <= "\uffff"}
    latin, foreign = named(letters, "LATIN"), named(letters, "|".join(OTHER_ALPHABETS))
    small_capitals = named(letters, r"LATIN LETTER SMALL CAPITAL \w$")
    enclosed = named(in_categories("So"), r"NEGATIVE \w+ LATIN CAPITAL LETTER \w$")
    styled = {each: anyascii(each).lower() for each in small_capitals}
    styled |= {each: unicodedata.name(each)[-1] for each in enclosed}
    plain = {each: anyascii(each) for each in latin if not each.isascii()}
    plain = {k: v.lower() if k.islower() else v for k, v in plain.items() if is_plain(v)}
    # The accents that some letter has built in, and the ties and the line below of African
    # spellings.
    accents = {mark for each in latin + foreign for mark in unicodedata.normalize("NFD", each)[1:]}
    accents |= set("\u030d\u0329\u0358\u0361")
    marks = {mark for mark in in_categories("Mn", "Me") if mark <= "\uffff"} - {"\u20e3"}
    return {
        "LATIN": ranges(set(latin)),
        "FOREIGN": ranges(set(foreign)),
        "CAPITALS": ranges(set(filter(str.isupper, latin + foreign))),
        "ACCENTS": ranges(accents),
        "STRAY_MARKS": ranges(marks - accents),
        "STYLED": pairs(styled),
        "UNACCENTED": pairs(plain),
        "TO_LATIN": pairs(look_alikes(foreign, confusables, styled)),
        "TO_CYRILLIC": pairs(twins_in("абвдежзийклмнопрстуфхцчшщъыьэюяі", confusables)),
        "TO_GREEK": pairs(twins_in("αβγδεζηθικλμνξοπρστυφχψω", confusables)),
    }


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
        made = tables(new, old) | folding_tables(new)
    parts = ['"""Code points in hexadecimal. Made by scripts/unicode_tables.py: do not edit."""']
    for name, table in made.items():
        parts.append(f'{name} = """\n{textwrap.fill(table, 100, break_on_hyphens=False)}\n"""')
    TARGET.write_text("\n\n".join(parts) + "\n")


if __name__ == "__main__":
    main()
