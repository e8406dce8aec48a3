"""What a person corrected or erased stands, however the ticket comes again."""

import csv
import io
import random
import shutil

import pytest

from bayestream import InvalidInput, UnknownId
from tests.support.labelling import seed_rows
from tests.support.models import documents, drain
from tests.support.streams import key, predictions, xadd
from tests.test_seeding_again import mailbox, write

WEEK_1 = [
    ("1", "jo@example.com was charged twice", "billing"),
    ("2", "my parcel is late", "billing"),
    ("3", "the app crashes", "technical"),
    ("4", "where is my invoice", "billing"),
]
WEEK_2 = [
    ("1", "jo@example.com was charged twice", "refunds"),
    ("2", "my parcel is late", "technical"),
    *WEEK_1[2:],
    ("5", "the box was crushed", "shipping"),
]
OTHER_DESK = [
    ("1", "printer out of toner", "office"),
    ("2", "new laptop needed", "office"),
    ("3", "vpn drops every hour", "network"),
]
EARLIER = "2024-01-01T10:00:00Z"


@pytest.fixture
def model(models):
    return models(machines=["llm"])


@pytest.fixture
def seed(model, tmp_path):
    def seed_file(rows, name="export.csv", **options):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        return model.seed(write(tmp_path / name, rows), id_column="ticket", **options)

    return seed_file


def labels(model):
    return {each["id"]: each["label"] for each in model.examples()}


def texts(model):
    return {each["id"]: each["text"] for each in model.examples()}


def relabelled(rows, ticket, label):
    return [(n, text, label if n == ticket else old) for n, text, old in rows]


def closed(rows):
    return [(n, f"{text}\n\nClosed.", label) for n, text, label in rows]


def is_anywhere(client, word):
    read = {b"hash": client.hgetall, b"stream": client.xrange, b"zset": client.zscan}
    held = (read.get(client.type(name), str)(name) for name in client.scan_iter())
    return any(word in repr(each) for each in held)


@pytest.fixture
def mended(model, seed):
    seed(WEEK_1, "desk/1.csv")
    seed(WEEK_2, "desk/2.csv")
    model.erase(containing="jo@example.com")
    model.label("2", "shipping", by="ann")
    return labels(model)


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize("correction", ["shipping", "technical", "billing"])
def test_moved_exports_overturn_nothing(model, seed, mended, tmp_path, together, correction):
    model.label("2", correction, by="bob")
    paths = sorted(shutil.move(tmp_path / "desk", tmp_path / "archive").iterdir())
    for each in [paths] if together else [*paths, paths[0]]:
        model.seed(each, id_column="ticket")
    seed([*WEEK_2, ("6", "a new one", "billing")], "3.csv")
    assert labels(model) == mended | {"2": correction, "6": "billing"}


def test_moved_exports_leave_a_file_of_corrections_standing(model, seed):
    for folder in ("desk", "archive"):
        seed(WEEK_1, f"{folder}/1.csv")
        seed(WEEK_2, f"{folder}/2.csv")
        if folder == "desk":
            seed([("2", "my parcel is late", "shipping")], "fixes.csv")
    seed(closed(WEEK_2), "3.csv")
    assert labels(model)["2"] == "shipping"


def test_threads_that_grow_keep_their_labels_and_take_their_texts(model, seed, mended, client):
    model.forget("3")
    report = seed(closed(WEEK_2), "3.csv")
    assert labels(model) == {n: label for n, label in mended.items() if n != "3"}
    assert all(text.endswith("Closed.") for text in texts(model).values())
    assert not is_anywhere(client, "example.com")
    assert report["passed_over"] == {"erased": 1, "decided": 1}
    assert report["labels"] == {"shipping": 2, "billing": 1}
    model.undo(by="ann")
    assert (labels(model)["2"], texts(model)["2"]) == ("technical", "my parcel is late\n\nClosed.")
    assert not model.check()


@pytest.mark.parametrize("way", ["learned", "predicted", "waiting", "backlog"])
@pytest.mark.parametrize("again", ["export", "backlog", "label", "predict", "late label"])
def test_what_was_erased_stays_out(model, seed, server, client, way, again):
    ticket, text, label = WEEK_1[0]
    seed(WEEK_1[1:], "others.csv")
    if way == "backlog":
        seed(WEEK_1[:1], "new.csv", unlabelled=True)
    else:
        xadd(client, [{"id": ticket, "text": text, "label": label if way == "learned" else ""}])
        way == "waiting" or drain(server.url)
    model.erase(containing="jo@example.com")
    if again in ("export", "backlog"):
        report = seed(closed(WEEK_1), unlabelled=again == "backlog")
        assert not is_anywhere(client, "example.com")
        assert report["passed_over"] == {"erased": 1}
        assert "passed over 1 row: what was erased stays out" in report["warnings"]
    else:
        given = {"label": {"text": text, "label": label}, "predict": {"text": f"{text}. Closed."}}
        xadd(client, [{"id": ticket, **given.get(again, {"label": label})}])
        drain(server.url)
        assert not is_anywhere(client, "example.com")
        assert not list(model.dead_letters())
        assert [each["id"] for each in predictions(client)] == [ticket] * (again == "predict")
        assert model.status()["queue"]["passed_over"]["erased"] == 1
    assert ticket not in labels(model)


def test_a_message_from_before_its_thread_grew_stays_out(model, seed):
    seed(closed(WEEK_1))
    model.erase(["1"])
    model.learn(id="1", text=WEEK_1[0][1], label="billing")
    assert "1" not in labels(model)


def test_without_an_id_the_text_stays_out(model, server, client, tmp_path):
    _, text, label = WEEK_1[0]
    model.learn(text=text, label=label)
    model.erase(containing="jo@example.com")
    xadd(client, [{"text": text, "label": label}, {"text": text}])
    model.send(text, label=label)
    drain(server.url)
    model.learn(text=text, label=label)
    model.seed(write(tmp_path / "a.csv", WEEK_1))
    model.seed(write(tmp_path / "b.csv", WEEK_1), unlabelled=True)
    assert not is_anywhere(client, "example.com")


def test_what_only_looks_like_the_erased_message_is_learned(model):
    form = "You have a new submission from the contact form on your site: "
    model.learn_many([(form + "I am Jo", "a"), ("Please cancel", "a")], ids=["1", "2"])
    model.erase(["1", "2"])
    model.learn(text=form + "my parcel is late", label="b")
    model.learn(id="3", text="Please cancel", label="b")
    model.predict("Another customer's message", id="2")
    model.label("2", "b")
    assert documents(model) == {"b": 3}
    with pytest.raises(UnknownId):
        model.label("1", "a")


def test_a_drop_takes_the_digests_along(model, seed, client):
    seed(WEEK_1)
    model.erase(["1"])
    assert client.exists(key("erased"))
    model.drop()
    assert seed(WEEK_1)["learned"] == len(WEEK_1)


def test_an_older_export_does_not_overrule_a_label_of_a_prediction(model, seed):
    model.predict("my parcel is late", id="2")
    model.label("2", "shipping", by="ann")
    report = seed(WEEK_1)
    assert labels(model)["2"] == "shipping"
    assert (report["passed_over"], report["already_seeded"]) == ({"decided": 1}, 0)
    model.undo(by="ann")
    assert seed(WEEK_1)["learned"] == 1


def test_a_blank_cell_never_empties_a_persons_tags(models, tmp_path):
    model = models(multi_label=True)
    model.predict("late, so refund me", id="1")
    model.label("1", ["delivery", "refund"])
    for cell in ("", "delivery;refund", ""):
        rows = [("1", "late, so refund me", cell), ("2", "hello", "other")]
        model.seed(write(tmp_path / "a.csv", rows), id_column="ticket", label_separator=";")
        assert labels(model)["1"] == ["delivery", "refund"]


@pytest.mark.parametrize(
    ("before", "then", "left"),
    [
        (["a"], "c", "c"),  # No file has given it.
        (["c", "a"], "c", "b"),
        (["c", "b"], "c", "c"),  # The file had agreed.
    ],
)
def test_a_row_overrules_a_person_only_with_news(model, seed, before, then, left):
    for label in before:
        seed(relabelled(WEEK_1, "2", label))
    model.label("2", "b", by="ann")
    seed([("2", "my parcel is late", "d")], "unrelated.csv")
    assert labels(model)["2"] == "b"
    seed(relabelled(WEEK_2, "2", then), "next week.csv")
    assert labels(model)["2"] == left


@pytest.mark.parametrize("limit", [{"window": 4}, {"keep_examples": 4}])
@pytest.mark.parametrize("decision", ["label", "forget"])
def test_a_decision_holds_after_its_example_has_left(model, seed, limit, decision, monkeypatch):
    monkeypatch.setattr("bayestream.engine.upkeep._KEPT_FORGOTTEN_IDS", 0)
    model.configure(**limit)
    model.predict("my parcel is late", id="2")
    model.label("2", "shipping") if decision == "label" else model.forget("2")
    model.learn_many([(f"filler {n}", "other") for n in range(4)])
    assert seed(WEEK_1)["learned"] == 3
    assert seed(relabelled(WEEK_1, "2", "refunds"))["learned"] == 1


@pytest.mark.parametrize("way", ["stream", "direct"])
def test_a_correction_that_is_dated_before_the_seeding_takes_effect(
    model, seed, server, client, way
):
    def correct(label, at):
        if way == "direct":
            return model.label("2", label, by="ann", at=at)
        xadd(client, [{"id": "2", "label": label, "by": "ann", "at": at}])
        return drain(server.url)

    seed(WEEK_1)
    correct("shipping", EARLIER)
    assert labels(model)["2"] == "shipping"
    correct("refunds", "2023-01-01T10:00:00Z")
    assert model.status()["queue"]["passed_over"]["later"] == 1
    seed(WEEK_2)
    correct("shipping", EARLIER)
    assert labels(model)["2"] == "technical"


def test_a_mail_that_is_seeded_by_itself_is_a_decision(model, tmp_path):
    paths = [mailbox(tmp_path / "ham.mbox", "lunch"), mailbox(tmp_path / "spam.mbox", "offer", "b")]
    one = mailbox(tmp_path / "one.eml", "offer")
    one.write_text(one.read_text().partition("\n")[2])
    model.seed(one, label="ham")
    model.seed(paths)
    assert documents(model) == {"ham": 2, "spam": 1}
    renamed = shutil.move(paths[1], tmp_path / "junk.mbox")
    model.seed([paths[0], renamed])
    model.seed([paths[0], mailbox(renamed, "offer", "b", "c")])
    assert documents(model) == {"ham": 2, "junk": 2}


def own_rows(cli, *options):
    return list(csv.DictReader(io.StringIO(cli("examples", *options).stdout)))


@pytest.fixture
def own(model, seed, cli):
    seed(WEEK_1, by="import")
    model.label("2", "shipping", by="ann")
    model.learn(id="9", text="a guess", label="billing", by="llm")
    return cli("examples").stdout


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_its_own_examples_change_nothing(model, own, cli, seed, tmp_path, form):
    (path := tmp_path / f"own.{form}").write_text(cli("examples", "--format", form).stdout)
    model.label("2", "refunds", by="bob")
    model.label("3", "billing", by="bob")
    model.forget("4")
    before = list(model.examples())
    model.seed(path)
    assert list(model.examples()) == before
    assert model.message("9")["is_machine"]
    assert seed([*WEEK_1, ("5", "a new one", "billing")])["learned"] == 1


def test_its_own_examples_go_into_another_model_as_what_they_were(own, cli, models, tmp_path):
    (tmp_path / "own.csv").write_text(own)
    models("copy").seed(tmp_path / "own.csv")
    assert models("copy").message("9")["is_machine"]
    assert sorted(own_rows(cli, "-m", "copy"), key=str) == sorted(own_rows(cli), key=str)
    assert {row["source"] for row in own_rows(cli)} == {"person", "file", "machine"}


def test_a_label_that_is_edited_in_its_own_examples_is_a_decision(model, own, seed, tmp_path):
    path = tmp_path / "own.csv"
    path.write_text(own.replace(",shipping,", ",billing,").replace("guess,billing", "guess,other"))
    assert model.seed(path)["learned"] == 2
    assert (labels(model)["2"], labels(model)["9"]) == ("billing", "other")
    assert {each["source"] for each in model.examples() if each["id"] in "29"} == {"person"}
    model.label("2", "refunds", by="bob")
    model.seed(shutil.copy(path, tmp_path / "again.csv"))
    assert labels(model)["2"] == "refunds"


def test_examples_whose_times_a_spreadsheet_has_spoiled_overrule_nobody(model, own, tmp_path):
    rows = [[*row[:4], "31/12/26 10:15", *row[5:]] for row in csv.reader(io.StringIO(own))]
    with (tmp_path / "own.csv").open("w") as file:
        csv.writer(file).writerows([own.partition("\n")[0].split(","), *rows[1:]])
    model.label("2", "refunds", by="bob")
    model.seed(tmp_path / "own.csv")
    assert labels(model)["2"] == "refunds"
    assert model.message("9")["is_machine"]


def test_its_own_examples_are_known_with_their_columns_renamed_and_moved(own, models, tmp_path):
    header, *rows = (row[::-1] for row in csv.reader(io.StringIO(own)))
    with (tmp_path / "own.csv").open("w") as file:
        csv.writer(file).writerows([[f" {name.title()}" for name in header], *rows])
    models("copy").seed(tmp_path / "own.csv")
    assert sorted(map(str, models("copy").examples())) == sorted(map(str, models().examples()))


def test_a_field_may_be_called_source(models, cli, tmp_path):
    model = models(fields=["source"])
    model.learn(text="hello", label="a", fields={"source": "file"})
    (tmp_path / "own.csv").write_text(cli("examples").stdout)
    assert own_rows(cli)[0].items() >= {"source": "file", "label:source": "person"}.items()
    models("copy").seed(tmp_path / "own.csv")
    assert own_rows(cli, "-m", "copy") == own_rows(cli)


@pytest.mark.parametrize("together", [True, False])
def test_two_files_whose_ids_start_at_1_are_not_mixed_up(model, seed, cli, tmp_path, together):
    paths = [write(tmp_path / "a.csv", WEEK_1), write(tmp_path / "b.csv", OTHER_DESK)]
    together or model.seed(paths[0], id_column="ticket")
    before = texts(model)
    with pytest.raises(InvalidInput, match=r"other tickets.*--id-prefix.*--yes"):
        model.seed(paths if together else paths[1], id_column="ticket")
    assert texts(model) == before
    model.seed(paths[0], id_column="ticket")
    cli("seed", paths[1], "--id-column", "ticket", "--id-prefix", "it-")
    assert sorted(labels(model)) == ["1", "2", "3", "4", "it-1", "it-2", "it-3"]


def test_yes_replaces_the_other_tickets_but_brings_back_none_that_was_erased(
    model, seed, cli, tmp_path
):
    seed(WEEK_1)
    model.erase(["1"])
    model.label("2", "shipping", by="ann")
    cli("seed", write(tmp_path / "b.csv", OTHER_DESK), "--id-column", "ticket", "--yes")
    assert labels(model) == {"2": "office", "3": "network", "4": "billing"}


def test_tickets_of_one_form_are_told_from_each_other(model, seed):
    form = "You have a new submission from the contact form on your site. Message: {}. Thank you."
    seed([(n, form.format(text), label) for n, text, label in WEEK_1])
    with pytest.raises(InvalidInput, match="other tickets"):
        seed([(n, form.format(text), label) for n, text, label in OTHER_DESK], "b.csv")


@pytest.mark.parametrize(
    "changed",
    ["Thanks, that helped.\n> {}", "<p>{}</p>", "Hello, {} and more. Closed.", "{upper}"],
)
@pytest.mark.parametrize("limit", [{}, {"keep_examples": 0}])
def test_tickets_whose_texts_have_changed_are_no_other_tickets(model, seed, changed, limit):
    model.configure(**limit)
    seed(WEEK_1)
    seed([(n, changed.format(text, upper=text.upper()), label) for n, text, label in WEEK_1])
    assert model.status()["documents"] == len(WEEK_1)


def test_a_backlog_without_ids_is_seeded_again_with_its_labels(model, tmp_path):
    rows = [("", f"subject{n % 390}x word{n % 5}", "ab"[n % 2]) for n in range(400)]
    path = write(tmp_path / "a.csv", rows)
    model.seed(path, unlabelled=True)
    *labelled, forgotten = model.review(56)
    for item in labelled:
        model.label(item["id"], "c", by="ann")
    model.forget(forgotten["id"])
    for _ in range(2):
        model.seed(path)
        status = model.status()
        assert (status["documents"], status["backlog"], documents(model)["c"]) == (399, 0, 55)


def test_a_forgotten_row_of_the_backlog_takes_no_new_text(model, seed):
    seed(WEEK_1, unlabelled=True)
    model.forget("1")
    seed(closed(WEEK_1), unlabelled=True)
    assert model.status()["backlog"] == 3


@pytest.mark.parametrize("standing", ["person", "file", "machine"])
def test_a_machine_forgets_only_a_machines_label(model, server, client, standing):
    if standing == "file":
        seed_rows(model, {"x": ("hello", "a")})
    else:
        model.learn(id="x", text="hello", label="a", by="llm" if standing == "machine" else "ann")
    xadd(client, [{"id": "x", "op": "forget", "by": "llm"}])
    drain(server.url)
    assert labels(model) == ({} if standing == "machine" else {"x": "a"})
    if standing != "machine":
        entries = [(each["by"], each["state"]) for each in model.history("x")]
        assert entries[0] == ("llm", "passed over")


def test_a_machine_does_not_bring_back_what_a_person_forgot(model):
    model.learn(id="x", text="hello", label="a")
    model.forget("x")
    model.learn(id="x", text="hello", label="a", by="llm")
    assert not labels(model)


@pytest.mark.parametrize("has_sets", [False, True])
@pytest.mark.parametrize("copies_first", [False, True])
def test_a_machines_copies_do_not_outvote_a_correction(models, client, has_sets, copies_first):
    model, text = models(machines=["llm"], multi_label=has_sets), "refund my invoice"
    words = {"billing": "refund invoice", "shipping": "parcel courier"}
    model.learn_many([(f"{word} {n}", label) for n in range(20) for label, word in words.items()])

    def correct():
        model.learn(id="x", text=text, label="billing", by="ann")
        model.label("x", "shipping", by="ann")

    copies_first or correct()
    model.learn_many([(text, "billing")] * 5, by="llm")
    copies_first and correct()
    for _ in range(2):
        assert model.predict(text).label == "shipping"
        assert not model.check()
        model.rebuild()
    for each in list(model.examples()):
        model.forget(each["id"])
    model.erase(["x"])
    assert not client.exists(key("cells"))


def test_python_and_the_command_say_what_was_passed_over(model, cli, caplog):
    model.learn(id="x", text="hello", label="a", by="ann")
    assert model.label("x", "b", at=EARLIER)["reason"] == "later"
    assert model.forget("x", by="llm")["reason"] == "machine"
    assert model.learn_many([("hello", "b")], ids=["x"], by="llm").passed_over[0]["id"] == "x"
    cli("learn", "b", "hello", "--id", "x", "--by", "llm")
    assert "'x' was passed over" in caplog.text
    assert "does not overrule" in cli("forget", "x", "--by", "llm", code=2).stderr
    assert "4 by a machine, 1 older than what stands" in cli("status").stdout
    assert model.label("x", "b") is None


def test_a_message_that_had_no_id_stays_out_when_an_export_gives_it_one(
    model, seed, server, client
):
    xadd(client, [{"text": WEEK_1[0][1], "label": "billing"}])
    drain(server.url)
    model.erase(containing="jo@example.com")
    assert seed(WEEK_1)["passed_over"] == {"erased": 1}


def test_an_erased_row_does_not_bar_others_with_its_body(models, tmp_path):
    model, path = models(fields=["subject"]), tmp_path / "a.csv"
    path.write_text("subject,text,label\nRefund for Jo Bloggs,See attached.,a\n")
    model.seed(path)
    model.erase(containing="Bloggs")
    for subjects in (["VPN down", "Refund for Jo Bloggs", "Late parcel"], ["Late parcel"]):
        path.write_text(
            "subject,text,label\n" + "".join(f"{s},See attached.,a\n" for s in subjects)
        )
        model.seed(path)
    assert {each["fields"]["subject"] for each in model.examples()} == {"VPN down", "Late parcel"}


def test_an_erased_row_without_an_id_stays_out_when_its_subject_is_edited(models, tmp_path):
    model, path = models(fields=["subject"]), tmp_path / "a.csv"
    text = "Jo Bloggs here. I was charged twice for the same order last week."
    path.write_text(f"subject,text,label\nHelp,{text},a\n")
    model.seed(path)
    model.erase(containing="Bloggs")
    path.write_text(f"subject,text,label\nDouble charge,{text},b\n")
    assert model.seed(path)["passed_over"] == {"erased": 1}


def test_a_short_erased_text_does_not_bar_a_longer_word(model):
    model.learn(id="1", text="Hi", label="a")
    model.erase(["1"])
    model.learn(id="1", text="High load on the server", label="a")
    assert labels(model) == {"1": "a"}


def test_an_earlier_export_that_was_never_seeded_is_no_news(model, seed):
    seed(WEEK_2)
    model.label("2", "shipping")
    assert seed(WEEK_1, "archive.csv")["passed_over"] == {"decided": 1}


def test_a_guess_does_not_open_the_way_for_a_row(model, seed):
    model.configure(window=2)
    model.learn(id="2", text=WEEK_1[1][1], label="shipping", by="ann")
    model.learn_many([("one", "other"), ("two", "other")])
    model.learn(id="2", text=WEEK_1[1][1], label="shipping", by="llm")
    assert seed(WEEK_1[1:2])["passed_over"] == {"decided": 1}


def test_guesses_from_another_model_stay_guesses_when_a_machine_is_named(own, models, tmp_path):
    (tmp_path / "own.csv").write_text(own)
    models("copy").seed(tmp_path / "own.csv")
    models("copy").configure(machines=["teacher"])
    assert models("copy").message("9")["is_machine"]


def desk(word, seed, names="ab"):
    chance = random.Random(seed)
    return [(n, f"{word}{n} {word}", chance.choices(names, [5, 1])[0]) for n in range(200)]


def test_tickets_that_have_left_a_window_are_told_apart_by_their_labels(model, seed):
    model.configure(window=20)
    seed(desk("parcel", 0))
    with pytest.raises(InvalidInput, match="other tickets"):
        seed(desk("printer", 1), "b.csv")
    assert seed(closed(desk("parcel", 0, "xy")))["learned"] == 200


def test_the_same_tickets_may_be_seeded_by_another_text_column(model, tmp_path):
    rows = "".join(
        f"{n},{text},other{n} {text if n % 4 == 0 else 'words'},{label}\n"
        for n, text, label in desk("box", 0)
    )
    (path := tmp_path / "a.csv").write_text("ticket,short,long,label\n" + rows)
    model.seed(path, id_column="ticket", text_column="short")
    model.label("1", "c")
    model.seed(path, id_column="ticket", text_column="long")
    assert (labels(model)["1"], texts(model)["1"]) == ("c", "other1 words")
