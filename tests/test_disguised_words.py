import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayestream.errors import InvalidInput
from bayestream.text.words import NEWEST_RULES, PLAIN_RULES, Tokeniser, pattern

NEWEST, PLAIN = Tokeniser(rules=NEWEST_RULES), Tokeniser(rules=PLAIN_RULES)


def evidence(text, tokeniser=NEWEST):
    return {form for token in tokeniser.tokens(text) for form in (token, *tokeniser.forms(token))}


PIECES = [
    *"abAB01 _.,:;'-$@!<>&\n\0\x80é\xa0ж€",
    *("<b>", "&amp;", "f r e e", "f - r - e - e", "XMLFile", "fooBar", "ca$h"),
]


@pytest.mark.parametrize("tokeniser", [NEWEST, PLAIN, Tokeniser((), True, rules=NEWEST_RULES)])
@given(st.lists(st.lists(st.sampled_from(PIECES)).map("".join)))
def test_many_texts_together_split_as_each_does_alone(tokeniser, texts):
    texts = [*texts, "enough to be worth arrays " * 100, *texts]
    together = list(map(tokeniser.tokens_in, tokeniser.spaced(texts)))
    assert together == list(map(tokeniser.tokens, texts))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("İPTAL İSTİYORUM", "iptal istiyorum"),
        ("İPTAL".lower(), "iptal"),
        ("сlаim саsh рrizе", "claim cash prize"),
        ("ΝΕW ΥΟRΚ ηοw", "new york now"),
        ("сlаim а сору", "claim a copy"),
        ("Бecплaтный пpиз, cop", "бесплатный приз, cop"),
        ("δωρεάν πρoσφoρά", "δωρεάν προσφορά"),
        ("ᴄʟᴀɪᴍ ᴄᴀꜱʜ ᴘʀɪᴢᴇ", "claim cash prize"),
        ("ғʀᴇᴇ ǫᴜɪᴢ", "free quiz"),
        ("🅵🆁🅴🅴 🅒🅐🅢🅗", "free cash"),
        ("cl\u0364aim ca\u0310sh pr\u064bize", "claim cash prize"),
        ("".join(f"{c}\u0336" for c in "café 24"), "café 24"),
        ("при\u0489з", "приз"),
        ("cl<!x>aim ca<!y>sh pr<!z>ize", "claim cash prize"),
        ('c<b>la</b>im ca<!-- a > b --><span class="x"></SPAN>sh', "claim cash"),
        ("&#99;l&#x61;im ca&shy;sh caf&eacute;", "claim cash café"),
        ("c a s h  n o w", "cash now"),
        ("c-a-s-h or f. r. e. e", "cash or free"),
        ("п р и з", "приз"),
    ],
)
def test_a_certain_disguise_is_taken_off(written, meant):
    assert NEWEST.tokens(written) == PLAIN.tokens(meant) != PLAIN.tokens(written)


@pytest.mark.parametrize(
    ("one", "other", "shared"),
    [
        ("POS:BURGERHUT", "BURGERHUT RIVERSIDE", "burgerhut"),
        ("BURGERHUT0423", "burgerhut", "burgerhut"),
        ("reset_user_password", "resetUserPassword", "reset user password resetuserpassword"),
        ("PayPal", "paypal", "paypal"),
        ("an XMLFile", "xml file", "xml file"),
        ("FREEcash", "free cash", "free cash"),
        ("оплатаКартой", "оплата картой", "оплата картой"),
        ("l'annulation", "annulation", "annulation"),
        ("www.prizeportal.example", "prizeportal.example has it", "prizeportal.example"),
        ("http://a.b.prize.co.uk/x", "me@mail.prize.co.uk", "prize.co.uk prize"),
        ("devolución rápida", "devolucion rapida", "devolucion rapida"),
        ("żółty Łódź søster", "zolty Lodz soster", "zolty lodz soster"),
        ("Rückgabe", "Rueckgabe Ruckgabe", "rueckgabe ruckgabe"),
        ("KIRMIZI AÇIK", "kırmızı açık", "kirmizi acik"),
        ("ΑΚΥΡΩΣΗ", "ακύρωση", "ακυρωση"),
        ("дого\u0301вор", "договор", "договор"),
        ("مَرْحَبًا", "مرحبا", "مرحبا"),
        ("claim your саѕһ", "cash", "cash"),
        ("саѕһ", "cash", "cash"),
        ("cоpy", "copy", "copy"),
        ("fr33 c4sh pr1ze c1aim", "free cash prize claim", "free cash prize claim"),
        ("ca$h v!agr@s", "cash viagras", "cash viagras"),
        ("u r g e n t c a s h p r i z e", "urgent cash prize", "urgent cash prize"),
    ],
)
def test_two_spellings_share_their_evidence(one, other, shared):
    assert set(shared.split()) <= evidence(one) & evidence(other)


@pytest.mark.parametrize(
    "words",
    [
        "мой мои все всё сор cop рот pot",
        "η ή που πού πως πώς και kai",
        "πότε ποτέ νόμος νομός",
        "ma má mà mả mã mạ bán bạn ban đo do tương tường tuong nghiêng nghiệng",
        "ไม ไม่ ไม้ ป่า ป้า ปา",
        "कल काल कुल",
        "μg mg we'll well",
    ],
)
def test_no_real_word_is_evidence_for_another(words):
    for word in words.split():
        assert NEWEST.tokens(word) == PLAIN.tokens(word)
        assert not evidence(word) & (set(words.split()) - {word})


@pytest.mark.parametrize(
    "text",
    [
        "купи iphone, сор убери",
        "one<br>two</p><p>three",
        "ann<ann@mail.example>wrote",
        "if a<b and 1<2",
        "r u ok, plan a b c",
        "q&notes; at&t",
        "ẹ\u0301kọ\u0301 1\u20e3",
    ],
)
def test_ordinary_text_keeps_its_tokens(text):
    assert NEWEST.tokens(text) == PLAIN.tokens(text)


def test_the_plain_rules_have_no_forms():
    assert PLAIN.forms("pos:café") == ()


def test_the_settings_apply_to_forms():
    assert evidence("the_cat", Tokeniser(["the"], rules=NEWEST_RULES)) == {
        "the_cat",
        "cat",
        "thecat",
    }
    assert "cat" not in evidence("cat_food", Tokeniser(pattern=".{4,}", rules=NEWEST_RULES))
    assert evidence("Rápido", Tokeniser(keep_case=True, rules=NEWEST_RULES)) == {"Rápido", "Rapido"}


def test_forms_share_the_limit_of_their_text(monkeypatch):
    monkeypatch.setattr(pattern, "_SECONDS_FOR_A_TEXT", 0.1)
    with pytest.raises(InvalidInput, match="limit"):
        Tokeniser(pattern=r"_.*|(a|aa)+", rules=NEWEST_RULES).tokens(f"_{'a' * 80}b")


@pytest.mark.parametrize(
    "unit", ["a b c d e f g h  ", "a.b", "a<!--", "a<b ", "\u0323\u0301", "a$"]
)
def test_a_huge_text_has_few_forms(unit):
    assert len(evidence("x" + unit * (2**18 // len(unit)))) < 2000


PIECES = [
    *"aAbZ01 .-_:'=<>/!$@&;éİıßаоΣηᴀ\u0301\u0336\u0345\u200d\u00a8领",
    "<b>",
    "&#10;",
    "a b c d ",
]


@given(st.text() | st.lists(st.sampled_from(PIECES)).map("".join), st.booleans())
def test_tokens_and_forms_cannot_be_taken_for_other_features(text, keep_case):
    tokeniser = Tokeniser(keep_case=keep_case, rules=NEWEST_RULES)
    for feature in evidence(text, tokeniser):
        assert feature.split() == [feature]
        assert not re.search(r"=[^\W\d_]|[^\W\d_]=", feature)
        forms = tokeniser.forms(feature)
        assert len({feature, *forms}) == len(forms) + 1
