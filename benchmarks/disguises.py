"""Recall on sms when its test spam is disguised, and the training texts are not."""

import random
import re
import subprocess

from bayestream import open_model
from benchmarks.harness import arguments, publish
from tests.support.data import DATA, rows
from tests.support.servers import RedisServer
from tests.support.streams import COMMAND, clean_environment

WORD = re.compile("[A-Za-z]{3,}")
NEIGHBOURS = re.compile("([A-Za-z]{2,}) ([A-Za-z]{2,})")
ACCENTED = dict(zip("aeiouAEIOU", "áéîöüÁÉÎÖÜ", strict=True))
CYRILLIC = dict(zip("aceijopsxyABCEHKMOPTX", "асеіјорѕхуАВСЕНКМОРТХ", strict=True))
GREEK = dict(zip("aiopuvABEHIKMNOPTXYZ", "αιορυνΑΒΕΗΙΚΜΝΟΡΤΧΥΖ", strict=True))
SMALL_CAPITALS = str.maketrans("abcdefghijklmnopqrstuvwyz", "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘǫʀꜱᴛᴜᴠᴡʏᴢ")
DIGITS = dict(zip("aeioAEIO", "43104310", strict=True))


def _swapped(text, swaps, chance, share):
    return "".join(swaps.get(each, each) if chance.random() < share else each for each in text)


def _inside_words(text, chance, inserts):
    def insert(word):
        place = chance.randrange(1, len(word[0]))
        return word[0][:place] + chance.choice(inserts) + word[0][place:]

    return WORD.sub(insert, text)


def clean(text, chance):
    return text


def glued_by_punctuation(text, chance):
    return NEIGHBOURS.sub(lambda pair: chance.choice("_.:").join(pair.groups()), text)


def glued_by_capitals(text, chance):
    return NEIGHBOURS.sub(lambda pair: pair[1].lower() + pair[2].title(), text)


def glued_with_no_sign(text, chance):
    return NEIGHBOURS.sub(r"\1\2", text.lower())


def host_names(text, chance):
    """Each host gets another subdomain."""
    return re.sub(r"(?:www\.)?([\w-]+\.(?:com|net|biz|co\.uk))\b", r"go.\1", text)


def accents(text, chance):
    """The sms texts have no accents to lose, so they gain some."""
    return _swapped(text, ACCENTED, chance, 0.5)


def turkish_capitals(text, chance):
    return text.replace("i", "İ").upper()


def cyrillic_letters(text, chance):
    return _swapped(text, CYRILLIC, chance, 1)


def greek_letters(text, chance):
    return _swapped(text, GREEK, chance, 0.5)


def small_capitals(text, chance):
    return text.lower().translate(SMALL_CAPITALS)


def stray_marks(text, chance):
    return _inside_words(text, chance, [*map(chr, range(0x300, 0x370)), "\u064b"])


def tags_inside_words(text, chance):
    return _inside_words(text, chance, ["<!x>", "<!-- hello -->", "<b></b>", '<span id="a">'])


def spaced_letters(text, chance):
    return " ".join(text)


def spaced_letters_with_no_gaps(text, chance):
    return WORD.sub(lambda word: " ".join(word[0]), text)


def digits_for_letters(text, chance):
    return WORD.sub(lambda word: _swapped(word[0], DIGITS, chance, 0.7), text)


def _padded(text, chance, texts):
    innocent = [text for text, label in rows("sms", "test") if label == "ham"]
    return " ".join([text, *chance.sample(innocent, texts)])


def padded_with_one_innocent_text(text, chance):
    return _padded(text, chance, 1)


def padded_with_five_innocent_texts(text, chance):
    return _padded(text, chance, 5)


DISGUISES = (
    clean,
    glued_by_punctuation,
    glued_by_capitals,
    host_names,
    accents,
    turkish_capitals,
    cyrillic_letters,
    greek_letters,
    small_capitals,
    stray_marks,
    tags_inside_words,
    spaced_letters,
    digits_for_letters,
    spaced_letters_with_no_gaps,
    glued_with_no_sign,
    padded_with_one_innocent_text,
    padded_with_five_innocent_texts,
)


def disguised(disguise, texts):
    chance = random.Random(0)
    return [disguise(text, chance) for text in texts]


def main():
    options = arguments(__doc__)
    spam = [text for text, label in rows("sms", "test") if label == "spam"]
    table = {}
    with RedisServer() as server:
        seed = [*COMMAND, "seed", DATA / "sms" / "train.csv", "--url", server.url]
        subprocess.run(seed, check=True, capture_output=True, env=clean_environment())
        with open_model("default", url=server.url) as model:
            for disguise in DISGUISES:
                answers = model.predict_many(disguised(disguise, spam))
                caught = sum(answer.label == "spam" for answer in answers)
                table[disguise.__name__.replace("_", " ")] = {"recall %": 100 * caught / len(spam)}
    publish({"disguise": table}, options.json)


if __name__ == "__main__":
    main()
