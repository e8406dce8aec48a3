"""A message's parts: telling them apart, and what the model makes of them."""

import random
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xxhash import xxh3_64_hexdigest

from bayestream.text.parts import rules_3, split_parts
from bayestream.text.parts.markup import read_html
from bayestream.text.words import UNMASKING_RULES
from tests.support.data import rows
from tests.support.dressing import DRESSES, NOTICE, dressed
from tests.support.encoders import tiny_encoder
from tests.support.models import store_of, teach
from tests.support.streams import word_counts

OWN = "My card was charged twice."
TICKETS = [
    (f"my {word} {n}", label)
    for n in range(6)
    for word, label in (("invoice", "money"), ("pizza", "food"))
]


def own_words(parts):
    return "\n".join(part.text for part in parts if part.kind == "own")


@pytest.mark.parametrize(
    "text",
    [
        "OWN\n\nOn Mon, Jan 5, 2026 at 9:00 AM Jo <\njo@example.org> wrote:\n\n> old\n>\n>> older",
        "On 5/1/26, Jo wrote:\n> old\n\nOWN",
        "OWN\r\n\r\n-----Original Message-----\r\nFrom: Jo\r\nold",
        "OWN\nVon: Jo\nGesendet: Montag\nAn: Uns\nBetreff: alt\n\nalt",
        "OWN\n\n*De :* Jo\n*Envoyé :* lundi\n*À :* nous\n\nancien",
        "OWN\n\nEl lun, 5 ene 2026 a las 9:00, Jo escribió:\nviejo",
        "OWN\n\nOp ma 5 jan. 2026 om 09:00 schreef Jo <jo@example.org>:\noud",
        "OWN\n\n在 2026年1月5日 09:00，王伟 写道：\n旧的",
        "OWN\n\n2026-01-05 9:00 GMT+01:00 Jo <jo@example.org>:\nold",
        "---------- Forwarded message ---------\nOWN",
        "OWN On Mon, 5 Jan 2026, Jo wrote: > old",
        "Dear Mr Berg, OWN Kind regards Jo Haas Sales +1 555 0100 On 5 Jan 2026, Jo wrote: old",
        "OWN Cordialement, Émile Duval emile@example.org",
        "<div>OWN</div><div>On 5 Jan 2026 Jo wrote:<blockquote>old</blockquote></div>",
        '<p title="a > b">OWN<!-- x --></p><script>if (a<b) x()</script><div id=Signature>Jo',
        "Sehr geehrte Frau Berg,\nOWN\nMit freundlichen Grüßen\nJörg Haas\nTel. 030 5550100",
        "Hi there\nOWN\nThanks, Jo",
        "您好，\nOWN\n谢谢\n王伟",
        "OWN\n\nJo Berg\nHead of Cards\n+1 555 0100",
        "OWN\n\nJo Berg | Sales | jo@example.org",
        "OWN\n\nEver onward,\nJo",
        "OWN\n\nSent from my iPhone",
        "OWN\n_______________________\nThe list\nhttps://lists.example.org",
        "CAUTION: This email originated from outside the firm.\nOWN",
        f"{NOTICE}\n\nOWN",
        "Hi,\n\nOn 5 Jan 2026, Jo wrote:\n> OWN\n>\n> Regards,\n> Jo",
        "Begin forwarded message:\n\nFrom: Jo\nDate: today\nTo: us\n\nOWN",
    ],
)
def test_the_senders_words_are_found(text):
    assert own_words(split_parts(text.replace("OWN", OWN))).strip("> \r\n") == OWN


@pytest.mark.parametrize(
    "text",
    [
        "thanks",
        "Thanks, but my card is still blocked",
        "Hi, I paid the Best Western Hotel with card 4000 1234 5678",
        "It came. Thanks, Western Union is fine. But what is payment 12345678?",
        "why is a < b and c > d",
        "write to Jo <jo@example.org> about <name>",
        "what does <br> or <p> mean",
        "> 5 days late",
        "It is late.\n>5 days, and <3 are allowed",
        "The app wrote:\nerror 2026",
        "I tried these,\nand nothing worked",
        "From: London\nTo: Paris\nPlease change my ticket",
        "Hello my card broke\nwhat now",
        "You sent my confidential data to the wrong recipient, in error.\n\nDelete it.",
        "Steps:\n- Open the app\n- Tap Pay",
    ],
)
def test_a_plain_message_loses_nothing(text):
    assert own_words(split_parts(text)) == text


def test_a_postscript_and_answers_between_quotes_are_the_senders():
    parts = split_parts("> first?\nYes.\n> second?\nNo.\n\nBest,\nJo\n\nP.S. Call me.")
    assert own_words(parts).split() == ["Yes.", "No.", "P.S.", "Call", "me."]
    assert (
        own_words(split_parts("It failed.\nThanks!\nAlso, why the fee?"))
        == "It failed.\nAlso, why the fee?"
    )


PIECES = st.sampled_from(
    [
        *(
            "\n",
            "\n\n",
            "\r",
            "> ",
            "-- ",
            "--",
            "Thanks,",
            "Jo Berg",
            "Hi,",
            "words here.",
            " ",
            ":",
        ),
        *("On 5 Jan 2026 Jo wrote:", "From: a\nTo: b\nSent: c", "____", "P.S. ", "a@b.org", "é王"),
        *("-----Original Message-----", "confidential recipient disclosure, intended for one"),
    ]
)


@settings(max_examples=500)
@given(st.lists(PIECES, max_size=14).map("".join))
def test_no_word_of_a_plain_text_is_lost_or_moved(text):
    def letters(words):
        return "".join(words.replace(">", "").split())

    assert letters("".join(part.text for part in split_parts(text))) == letters(text)


@given(st.lists(PIECES | st.sampled_from(["<p>", "</p>", "<a b='", "<!--", "&#", "9" * 5000, "<"])))
def test_any_html_gives_text(pieces):
    shown = read_html("".join(pieces)).text
    assert "<p>" not in shown
    assert shown.encode().decode() == shown


def calls_to_split(text):
    calls = 0

    def count(*_):
        nonlocal calls
        calls += 1

    sys.setprofile(count)
    split_parts(text)
    sys.setprofile(None)
    return calls


@pytest.mark.parametrize(
    "piece", ["a\n", "> a\n", "From: a\n", "Thanks,\nJo\n\n", "<p>a", "<p><!--", "5:00:\n> a\n"]
)
def test_the_work_is_linear(piece):
    assert calls_to_split(piece * 4000) < 11 * calls_to_split(piece * 400)


def test_the_parts_of_rules_3_have_not_moved():
    """Their examples noted no passages, so forgetting splits their texts again."""
    chance = random.Random(0)
    texts = [dress(OWN, chance, ["old", "older"]) for dress in DRESSES.values() for _ in range(40)]
    assert (
        xxh3_64_hexdigest(repr(list(map(rules_3.split_parts, texts))).encode())
        == "a9dc05120cfb827c"
    )


@pytest.fixture(params=["boosted", "semantic"])
def desk(request, models, tmp_path):
    encoder = {"encoder": tiny_encoder(tmp_path)} if request.param == "semantic" else {}
    return models(kind=request.param, **encoder)


def test_only_the_senders_words_are_listed_and_forgetting_is_exact(desk, client):
    teach(desk, texts := dressed(TICKETS, "all three", ["hotel", "ferry"]))
    assert word_counts(client)["food"].keys() == {"my", "pizza", *"012345"}
    assert [each["text"] for each in desk.examples()] == [text for text, _ in texts]
    assert not desk.check()
    for number in range(len(TICKETS)):
        desk.forget(f"e{number}")
    desk.erase(containing="nothing")  # It merges every run.
    assert not store_of(desk).current().state.runs


def test_quoted_words_count_less_but_cannot_hide(desk, cli):
    teach(desk, TICKETS)
    assert desk.predict("my old invoice\n\n> my pizza, the pizza").label == "money"
    assert desk.predict("see what came today\n\n> my pizza").label == "food"
    assert desk.predict("> my pizza\n>").confidence == desk.predict("my pizza").confidence

    desk.learn(text="my pizza\n\n> pizza\n\nRegards,\nJo", label="food")
    answer = desk.explain(text := "my invoice\n\n> pizza\n\nRegards,\nJo")
    parts = [
        (each["feature"], each["part"]) for each in answer["evidence"] if each["type"] == "word"
    ]
    assert sorted(parts) == [
        *(("invoice", "own"), ("jo", "signature"), ("my", "own")),
        *(("pizza", "quoted"), ("regards", "signature")),
    ]
    for label, score in answer["scores"].items():
        added = sum(each["contribution"][label] for each in answer["evidence"])
        assert answer["prior"][label] + added == pytest.approx(score, abs=1e-4)
    assert "pizza (quoted)" in cli("predict", text, "--explain").stdout


def test_a_signature_that_tells_is_learned(models):
    senders = {"sales": "Ada Berg", "support": "Jun Ito"}
    texts = [
        (f"about case {n}\n\nBest,\n{senders[team]}", team) for n in range(100) for team in senders
    ]
    teach(model := models(), texts)
    assert model.predict("about it\n\nBest,\nJun Ito").probabilities["support"] > 0.8


def test_a_stored_model_gets_the_parts_by_a_rebuild_and_classic_never(models, client):
    def as_before(change):
        change.state.word_rules = UNMASKING_RULES

    store_of(model := models(kind="boosted")).update(as_before)
    for each in (model, models("classic", kind="classic")):
        teach(each, dressed(TICKETS, "quoted", ["hotel", "ferry"]))
        assert "hotel" in word_counts(client, each.name)["food"]
    assert model.status()["can_be_improved"]
    model.rebuild()
    assert "hotel" not in word_counts(client)["food"]
    assert not model.status()["can_be_improved"]


def test_erase_finds_a_name_that_tags_divide(models):
    models().learn(text="<p>Maria <b>Keller</b></p>", label="a")
    assert models().erase(containing="Maria Keller")["examples"] == 1


def test_dressed_tickets_are_routed_nearly_as_well_as_bare_ones(data, models):
    train, test = rows("banking77", "train")[:800], rows("banking77", "test")[::4]
    others, accuracy = [text for text, _ in train], {}
    for dress in ("bare", "all three", "unlisted words", "on one line"):
        (model := models(dress.replace(" ", ""))).learn_many(dressed(train, dress, others))
        answers = model.predict_many([text for text, _ in dressed(test, dress, others, 1)])
        accuracy[dress] = sum(
            a.label == row[1] for a, row in zip(answers, test, strict=True)
        ) / len(test)
    assert min(accuracy.values()) > accuracy["bare"] - 0.05 > 0.5
