"""What a passage says decides how much it counts, wherever the splitter has put it."""

import csv
import random
from statistics import fmean

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayestream.sklearn import BayestreamClassifier
from bayestream.teacher.prompt import conversation
from bayestream.teacher.replies import Choices
from bayestream.text import passages
from bayestream.text.documents import Document
from bayestream.text.parts import likely_words, rules_3
from bayestream.text.parts.roles import WRITTEN, Stretch
from bayestream.text.words import UNMASKING_RULES
from tests.reading import CASES
from tests.support.data import rows, tagged_rows
from tests.support.dressing import CLOSINGS, GREETINGS, NOTICE, SENDERS, dressed
from tests.support.encoders import TOPICS, real_encoder, tiny_encoder
from tests.support.models import store_of, teach
from tests.support.shapes import SHAPES, shaped
from tests.support.streams import word_counts

PROBES = sorted(path for path in (CASES / "shapes").iterdir() if path.stem != "train")
HEADERS = "From: Jo <jo@example.org>\nSent: Monday\nTo: Sales\nSubject: Question"


def rows_in(path):
    with path.open(newline="") as file:
        return [(row["text"], row["label"]) for row in csv.DictReader(file)]


def made_up(count, seed=0):
    chance = random.Random(seed)
    labels = chance.choices(list(TOPICS), k=count)
    return [("about my " + " ".join(chance.sample(TOPICS[each], 3)), each) for each in labels]


def passed_on(text, chance=None):
    """Nothing here tells a forward from a reply, and no list has the note's words."""
    return f"Another stray for the second floor.\n\n{HEADERS}\n\n{text}"


@pytest.fixture(params=["boosted", "semantic", "tags", "semantic tags"])
def any_model(request, models, tmp_path):
    encoder = {"encoder": tiny_encoder(tmp_path)} if "semantic" in request.param else {}
    return models(multi_label="tags" in request.param, **encoder)


@pytest.mark.parametrize("multi_label", [False, True], ids=["one label", "tags"])
@pytest.mark.parametrize("kind", ["boosted", "semantic"])
def test_the_cases(models, kind, multi_label):
    if kind == "semantic":
        real_encoder()
    (model := models(kind=kind, multi_label=multi_label)).seed(CASES / "shapes" / "train.csv")
    assert len(PROBES) == 8
    for path in PROBES:
        texts, labels = zip(*rows_in(path), strict=True)
        best = [next(iter(each.probabilities)) for each in model.predict_many(texts)]
        assert best == list(labels), path.stem


@pytest.fixture(scope="module")
def banking(data):
    train, test = rows("banking77", "train")[:1540], rows("banking77", "test")[::8]
    return train, test, BayestreamClassifier().fit(*zip(*train, strict=True))


def accuracy(model, test):
    return model.score(*zip(*test, strict=True))


def test_a_request_gets_its_answer_wherever_it_stands(banking):
    _, test, model = banking
    chance = random.Random(0)

    def clutter():
        sender = chance.choice(SENDERS)
        return chance.choice(
            [
                chance.choice(GREETINGS),
                chance.choice(["---", "______________", "***", "=========="]),
                chance.choice(["Problem", "Details:", "Update", "Ticket 48213"]),
                f"From: {sender.name} <{sender.address}>\nDate: 3 May 2026\nSubject: Hello",
                f"Name: {sender.name}\nEmail: {sender.address}",
                "---------- Forwarded message ---------",
                chance.choice([*CLOSINGS, "Thanks!", "Sent from my phone"]),
                f"{chance.choice(CLOSINGS)}\n{sender.name}\n{sender.address}",
            ]
        )

    def among_clutter(request):
        blocks = [clutter() for _ in range(chance.randint(1, 6))]
        blocks.insert(chance.randint(0, len(blocks)), request)
        return chance.choice(["\n", "\n\n"]).join(blocks)

    requests = [text for text, _ in test]
    assert (
        fmean(model.predict(list(map(among_clutter, requests))) == model.predict(requests)) > 0.95
    )


@pytest.mark.parametrize("shape", SHAPES.values(), ids=list(SHAPES))
def test_a_shape_costs_little_when_asked_and_when_learned(banking, shape):
    train, test, model = banking
    least = accuracy(model, test) - 0.08
    assert accuracy(model, shaped(test, shape)) > least > 0.6
    taught = BayestreamClassifier().fit(*zip(*shaped(train, shape), strict=True))
    assert accuracy(taught, test) > least


def test_a_reply_on_a_new_matter_goes_by_the_reply(banking):
    train, test, model = banking
    replies = dressed(test, "quoted", [text for text, _ in train])
    assert accuracy(model, replies) > accuracy(model, test) - 0.02


def test_only_the_words_tell_a_forward_from_a_reply_and_they_mostly_do(banking):
    train, test, model = banking
    replies = [
        (f"{text}\n\n{HEADERS}\n\n{train[n][0]}", label) for n, (text, label) in enumerate(test)
    ]
    bare = accuracy(model, test)
    assert accuracy(model, replies) > bare - 0.06
    # "Another" and "second" are telling words at a bank.
    assert accuracy(model, shaped(test, passed_on)) > bare - 0.15


def test_tags_are_found_in_a_forward(data):
    train, test = (tagged_rows("nlupp-banking", part) for part in ("train", "test"))
    model = BayestreamClassifier().fit(*zip(*train, strict=True))
    bare, forwarded = (
        model.predict([text for text, _ in each])
        for each in (test, shaped(test, SHAPES["forward"]))
    )
    assert fmean(set(one) == set(other) for one, other in zip(bare, forwarded, strict=True)) > 0.8


def test_what_stands_under_a_stock_note_is_learned(any_model, client):
    teach(any_model, shaped(made_up(150), passed_on))
    assert word_counts(client)["food"]["pizza"] > 10
    assert [any_model.predict(f"my {words[1]}").label for words in TOPICS.values()] == list(TOPICS)


def test_a_request_in_a_field_or_with_no_subject_counts_too(models):
    request = "Can you look at this please?\n\n" + HEADERS + "\n\nthe pizza and the soup"
    examples = made_up(60)
    (by_field := models("a", fields=["body"])).learn_many(
        [{"body": text, "label": label} for text, label in examples]
    )
    assert by_field.predict(fields={"body": request}).probabilities["food"] > 0.8
    (with_subject := models("b", fields=["subject"])).learn_many(
        [{"subject": text, "text": text, "label": label} for text, label in examples]
    )
    assert with_subject.predict(request).probabilities["food"] > 0.8


def in_every_shape(count):
    chance, shapes = random.Random(1), [*SHAPES.values(), passed_on, passed_on]
    return [(chance.choice(shapes)(text, chance), label) for text, label in made_up(count)]


def test_examples_are_forgotten_exactly_after_the_splitter_has_changed(any_model, monkeypatch):
    teach(any_model, in_every_shape(90))
    any_model.learn_many(  # One batch learns an example and takes it out again.
        [(passed_on("soup"), "food"), (passed_on("soup"), "money")], ids=["twice", "twice"]
    )
    monkeypatch.setattr(passages, "stretches_of", lambda text: [Stretch(WRITTEN, 0, len(text))])
    monkeypatch.setattr(passages, "shown_text", lambda text: text)
    any_model.label("e1", "other")
    assert not any_model.check()
    for example in list(any_model.examples()):
        any_model.forget(example["id"])
    any_model.erase(containing="nothing")  # It merges every run.
    assert not store_of(any_model).current().state.runs


def test_an_example_with_no_kept_text_is_relabelled_exactly(models, client):
    teach(model := models(keep_text=False), examples := in_every_shape(60))
    teach(model, [(text, "other") for text, _ in examples])
    assert word_counts(client).keys() == {"other"}
    assert not model.check()


def test_a_batch_gets_the_answers_of_its_texts_and_explain_adds_up(any_model):
    teach(any_model, made_up(40) + in_every_shape(40))
    texts = [text for text, _ in in_every_shape(12)] + ["my soup", f"{NOTICE}\n\nmy soup"]
    for text, in_batch in zip(texts, any_model.predict_many(texts), strict=True):
        answer = any_model.explain(text)
        assert answer["probabilities"] == pytest.approx(in_batch.probabilities, abs=1e-4)
        for label, score in answer["scores"].items():
            added = sum(each["contribution"][label] for each in answer["evidence"])
            assert answer["prior"][label] + added == pytest.approx(score, abs=1e-3)


def test_a_late_label_needs_no_encoding(models, tmp_path, monkeypatch):
    teach(model := models(encoder=tiny_encoder(tmp_path)), made_up(30))
    asked = model.predict(passed_on("about my pizza"), id="late")
    monkeypatch.setattr("bayestream.encoders.running.Encoder.encode", None)
    assert model.review(1)[0]["probabilities"] == pytest.approx(asked.probabilities)
    model.label("late", "food")
    assert not model.check()


@pytest.mark.parametrize("shape", [SHAPES["form"], passed_on], ids=["form", "passed on"])
def test_topics_are_of_the_requests(any_model, shape):
    tickets = shaped(made_up(150), shape)
    any_model.predict_many([{"id": str(n), "text": text} for n, (text, _) in enumerate(tickets)])
    topics = any_model.topics()
    assert len(topics) >= len(TOPICS)
    for topic in topics:
        assert len({tickets[int(key)][1] for key in topic["ids"]}) == 1
        assert all("about my" in text and "floor" not in text for text in topic["texts"])


@pytest.mark.parametrize(
    ("text", "is_in_view"),
    [
        (passed_on("my soup"), True),
        ("Got a reply.\n\nBest regards,\nJo\n\nthe soup is cold", True),
        ("Any update?\n\nOn 5 Jan 2026, Jo wrote:\n> my soup", True),
        ("The parcel is late.\n\nOn 5 Jan 2026, Jo wrote:\n> my soup", False),
        ("The parcel is late.\n\n> On 5 Jan 2026, at 10:00, Jo wrote:\n> my soup", False),
        (f"The parcel is late.\n\n{HEADERS.replace('Question', '[EXT] RE: a')}\n\nsoup", False),
        ("The parcel is late.\n\nthanks\njo berg\nhead of soup\njo@example.org", False),
        ("The parcel is late.\n\nBest regards,\nJo\nTry our soup today.", False),
    ],
)
def test_a_person_is_shown_what_may_be_the_request(text, is_in_view):
    assert ("soup" in likely_words(text)) is is_in_view


def test_a_teacher_is_sent_the_request_below_a_long_thread():
    text = (
        "On 5 Jan 2026, Jo wrote:\n" + "> An old line of the thread.\n" * 400 + "\nmy soup is cold"
    )
    _, asked = conversation(Document(text), Choices({"a": ""}, False, None))
    assert orjson.loads(asked["content"]) == "my soup is cold"


def test_a_rebuild_to_other_word_rules_is_compared_first(models, cli):
    def as_before(change):
        change.state.word_rules = UNMASKING_RULES

    store_of(model := models(kind="boosted")).update(as_before)
    # Those rules read markup as words, and here nothing else tells the labels.
    teach(model, [(f'<p class="{label}">case {n}</p>', label) for n in range(60) for label in "xy"])
    assert "clearly worse" in cli("rebuild", code=2).stderr
    assert model.status()["can_be_improved"]


@given(st.text("ab 0123456789-.@:<>\n", max_size=30))
def test_a_text_that_needs_no_note_is_read_whole_by_the_earlier_rules(text):
    if text and passages.is_bare(text):
        assert rules_3.split_parts(text) == [("own", text)]


@pytest.mark.parametrize("line", ["a line of words.\n", "> a\nand b c\n", "Thanks,\nJo\n\n"])
def test_the_note_of_a_huge_text_is_small(line):
    found = passages.passages_of(Document(line * 20_000))
    assert len(found.note[0].cuts) <= 200
    assert len(found.weighed) <= passages.MOST_WEIGHED
