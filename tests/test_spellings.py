"""One label, however it is typed."""

import random

import pytest

from bayestream import InvalidInput
from tests.reading import CASES
from tests.support.models import SPAM_AND_HAM, documents, drain, teach
from tests.support.streams import dead_letters, labelled, word_counts, xadd


def write(path, labels):
    rows = (f"word{n % 7} text{n},{label}\n" for n, label in enumerate(labels))
    path.write_text("text,label\n" + "".join(rows))
    return path


def test_a_file_whose_labels_vary_gives_the_model_of_the_clean_file(models, client, tmp_path, kind):
    forms = {
        "spam": ["Spam", "SPAM", " spam "],
        "1": ["1.0", "1.00"],
        "Lost parcel": ["lost  parcel", "Lost\N{NO-BREAK SPACE}Parcel"],
    }
    chance = random.Random(0)
    clean = chance.choices(list(forms), k=300)
    varied = [chance.choice(forms[label]) if n % 3 == 0 else label for n, label in enumerate(clean)]
    reports = []
    for name, labels in (("clean", clean), ("varied", varied)):
        path = write(tmp_path / name, labels)
        assert not models(name).seed(path, kind=kind)["warnings"]
        reports.append(
            [models(name).evaluate(path, holdout=share)["confusion"] for share in (None, 0.3)]
        )
    assert reports[0] == reports[1]
    assert word_counts(client, "varied") == word_counts(client, "clean")
    assert models("varied").explain("word1 text8") == models("clean").explain("word1 text8")


def test_the_models_own_spelling_wins_everywhere(model, server, client, tmp_path):
    model.learn_many([("win", "Spam"), ("lunch", "1")], ids=["a", "b"])
    model.seed(write(tmp_path / "a.csv", ["spam", "spam", "1.0"]))
    xadd(client, [{"text": "cash", "label": "SPAM"}, {"data": '{"text": "noon", "label": 1.0}'}])
    drain(server.url)
    model.label("b", "spam")
    assert documents(model) == {"Spam": 5, "1": 2}
    assert len(list(model.examples(label="sPaM"))) == 5


def test_a_new_label_on_the_stream_takes_its_commonest_spelling(model, server, client):
    xadd(client, labelled([("a", "SPAM"), ("b", "Spam"), ("c", "Spam"), ("d", "spam")]))
    drain(server.url)
    assert documents(model) == {"Spam": 4}


def test_a_label_that_has_gone_does_not_impose_its_spelling(model):
    for gone, new in (("Spam", "spam"), ("ham.", "ham")):
        model.forget(model.learn(text="a", label=gone))
        model.learn(text="b", label=new)
    model.learn(text="c", label="Spam")
    assert documents(model) == {"spam": 2, "ham": 1}


def test_listed_or_stored_labels_stay_apart(model, tmp_path):
    model.configure(labels=["US", "us", "Billing"])
    model.seed(write(tmp_path / "a.csv", ["US", "us", "billing"] * 5))
    model.configure(labels=[])
    model.learn(text="more", label="US")
    model.rebuild()
    assert documents(model) == {"US": 6, "us": 5, "Billing": 5}
    with pytest.raises(InvalidInput, match="'Us' could be 'US' or 'us'"):
        model.learn(text="more", label="Us")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("billing", "billing."),
        ("lost_parcel", "lost parcel"),
        ("café", "cafe"),
        ("7", "007"),
        ("a", "'a'"),
    ],
)
def test_a_doubtful_form_is_an_error_that_names_both(models, client, tmp_path, one, other):
    with pytest.raises(InvalidInput, match=f"{one!r} and {other!r}"):
        models().seed(write(tmp_path / "a.csv", [one, one, other]))
    assert not client.dbsize()


def test_labels_that_really_differ_are_not_in_doubt(model, tmp_path):
    labels = ["1", "-1", "10", "1.1", "1.10", "C", "C++", "C#", "+", "-", "!", "."]
    assert len(model.seed(write(tmp_path / "a.csv", labels), label_column="label")["labels"]) == 12


@pytest.mark.parametrize(
    ("answer", "labels"), [("yes", {"billing": 4}), ("no", {"billing": 2, "billing.": 2})]
)
def test_the_question_is_asked_once(model, tmp_path, answer, labels):
    rows = ["billing", "billing", "billing."]
    model.seed(write(tmp_path / "a.csv", rows), ask=lambda question, choices: answer)
    model.seed(write(tmp_path / "a.csv", [*rows, "billing."]))
    assert documents(model) == labels


def test_on_the_stream_it_waits_in_dead_for_a_merge(model, server, client, cli):
    teach(model, SPAM_AND_HAM)
    xadd(client, labelled([("pills", "spam.")]))
    drain(server.url)
    assert b"'spam.' may or may not be the model's 'spam'" in dead_letters(client)[0][b"reason"]
    cli("labels", "merge", "spam.", "--into", "spam", "--yes")
    model.replay()
    drain(server.url)
    assert documents(model) == {"spam": 3, "ham": 2}


def test_a_rename_may_change_case_but_not_make_a_twin(model):
    teach(model, SPAM_AND_HAM)
    model.rename_label("spam", "Spam")
    with pytest.raises(InvalidInput, match="has a label 'Spam' already"):
        model.rename_label("ham", "SPAM")


@pytest.mark.parametrize("twin", ["billing.", "lost-parcel", "Reclamation", "'tech'"])
def test_a_name_that_the_stream_refuses_is_refused_however_it_comes(models, cli, twin):
    held = ["billing", "lost parcel", "Réclamation", "tech", "other", "spare"]
    teach(model := models(), [(f"about {label}", label) for label in held])
    model.rename_label("tech", "technical")
    before = model.labels()
    for command in (
        ["learn", twin, "a text"],
        ["labels", "rename", "other", twin],
        ["labels", "merge", "other", "spare", "--into", twin, "--yes"],
        ["labels", "merge", "other", "spare", "--into", twin, "--dry-run"],
        ["configure", "--labels", f"other,{twin}"],
    ):
        assert "the model's '" in cli(*command, code=2).stderr
    assert model.labels() == before


def test_a_list_takes_a_twin_only_beside_the_models_own_label(models):
    teach(model := models(), SPAM_AND_HAM)
    with pytest.raises(InvalidInput, match="'Spam' is easily taken for the model's 'spam'"):
        model.configure(labels=["Spam", "ham"])
    model.configure(labels=["spam", "ham", "news."])
    model.configure(labels=["spam", "spam.", "ham", "news"])
    assert [each["label"] for each in model.labels()] == ["ham", "news", "spam", "spam."]


def test_a_label_may_take_another_spelling_of_itself(models):
    teach(model := models(), [("a", "cafe"), ("b", "lost_parcel"), ("c", "lost"), ("d", "7")])
    model.rename_label("cafe", "Café")
    model.rename_label("Café", "cafe.")
    model.merge_labels(["lost_parcel", "lost"], into="lost parcel")
    model.rename_label("cafe.", "007")  # A program that sends 7 and 007 means both.
    assert documents(model) == {"007": 1, "lost parcel": 2, "7": 1}


def test_lookalikes_that_a_model_has_can_be_mended(models):
    held = ["spam", "spam.", "spam!", "pate", "pâte"]
    teach(model := models(labels=held), [("a text", label) for label in held])
    model.configure(labels=[])
    model.rename_label("pate", "pâté")
    model.rename_label("spam!", "junk")
    model.merge_labels(["spam.", "spam;"], into="spam")
    model.learn(text="more", label="spam;")
    assert documents(model) == {"spam": 3, "junk": 1, "pâté": 1, "pâte": 1}


def test_a_tag_is_not_named_like_a_set_of_others(models):
    model = models(multi_label=True)
    model.learn_many([("a", ["billing"]), ("b", ["refund"]), ("c", ["other"])])
    with pytest.raises(InvalidInput, match="a set of labels"):
        model.rename_label("other", "billing, refund")
    model.rename_label("other", "other, or unclear")
    model.merge_labels(["billing", "refund"], into="billing, refund")
    assert documents(model) == {"other, or unclear": 1, "billing, refund": 2}


def test_the_page_is_told_a_merged_threshold_in_percent(models):
    teach(model := models(label_confidence={"spam": 0.995, "ham": 0.5}), SPAM_AND_HAM)
    (said,) = model.merge_labels(["spam", "ham"], into="mail", dry_run=True).problems
    assert "0.995" in said["message"]
    assert "99.5%" in said["page_message"]


def test_a_threshold_that_was_set_before_its_label_came_holds(models):
    teach(model := models(label_confidence={"Spam": 1}), SPAM_AND_HAM)
    assert model.predict("cash").reason == "low_confidence"


def test_whole_numbers_that_were_saved_as_floats(model):
    assert len(model.seed(CASES / "float-labels.jsonl")["labels"]) == 2
