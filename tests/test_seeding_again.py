"""Only what is new or changed in a file takes effect."""

import csv
import random
import threading
from collections import Counter

import pytest

from bayestream import InvalidInput, UnknownId
from tests.support.models import documents, expected_words, now
from tests.support.streams import key, word_counts

ROWS = [("1", "win cash", "spam"), ("2", "lunch today", "ham"), ("3", "cheap pills", "spam")]


def write(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("ticket", "text", "label"), *rows])
    return path


@pytest.fixture(params=[{}, {"id_column": "ticket"}], ids=["by text", "by id"])
def options(request):
    return request.param


@pytest.fixture
def seed(models, tmp_path, options):
    def seed_rows(rows, name="export.csv", **more):
        return models().seed(write(tmp_path / name, rows), **options, **more)

    return seed_rows


def held(model):
    return sorted((each["text"], each["label"]) for each in model.examples())


def id_of(model, text):
    return next(model.examples(containing=text))["id"]


@pytest.mark.parametrize("name", ["export.csv", "week 2.csv"])
def test_a_grown_file_overrules_no_label_forget_or_erase(model, seed, name):
    seed(ROWS)
    model.label(id_of(model, "win"), "ham")
    model.forget(id_of(model, "lunch"))
    model.erase(containing="pills")
    report = seed([("4", "see you", "ham"), *ROWS[::-1]], name)
    assert (report["learned"], report["already_seeded"], report["warnings"]) == (1, 3, [])
    assert held(model) == [("see you", "ham"), ("win cash", "ham")]


@pytest.mark.parametrize("names", [["export.csv"] * 3, ["a.csv", "b.csv", "c.csv"]])
def test_a_label_that_changes_in_the_file_changes_in_the_model(model, seed, names):
    for name, label in zip(names, ["spam", "ham", "spam"], strict=True):
        seed([("1", "win cash", label), *ROWS[1:]], name)
        assert held(model) == [("cheap pills", "spam"), ("lunch today", "ham"), ("win cash", label)]


def test_a_file_that_another_program_saved_again_has_not_changed(model, seed):
    seed([("1", "café prize\nnow", "spam")])
    assert seed([("1", "cafe\N{COMBINING ACUTE ACCENT}\xa0prize\r\nnow", "Spam")])["learned"] == 0


def test_every_version_can_be_seeded_every_night(model, seed):
    versions = {"1.csv": ROWS, "2.csv": [("1", "win cash", "ham"), *ROWS[1:]]}
    for name, rows in versions.items():
        seed(rows, name)
    model.label(id_of(model, "win"), "other")
    assert [seed(rows, name)["learned"] for name, rows in versions.items()] == [0, 0]
    assert ("win cash", "other") in held(model)


def test_two_versions_in_one_run_are_as_one_after_the_other(model, tmp_path, options):
    later = [("1", "win cash", "ham"), *ROWS[1:], ("4", "see you", "ham")]
    paths = [write(tmp_path / "1.csv", ROWS), write(tmp_path / "2.csv", later)]
    assert [model.seed(paths, **options)["learned"] for _ in range(2)] == [4, 0]
    assert held(model) == sorted(row[1:] for row in later)


def test_a_file_of_corrections_outlasts_the_next_export(model, tmp_path):
    fix, later = [("1", "win cash", "ham")], [*ROWS, ("4", "see you", "ham")]
    for name, rows in (("1.csv", ROWS), ("fix.csv", fix), ("2.csv", later)):
        model.seed(write(tmp_path / name, rows), id_column="ticket")
    assert ("win cash", "ham") in held(model)


@pytest.mark.parametrize("later", ["part of it", "the same name elsewhere", "piped"])
def test_once_another_file_has_spoken_an_unchanged_row_still_overrules_no_one(
    model, cli, tmp_path, later
):
    rows = [(n, f"text {n}", "spam") for n in range(20)]
    (tmp_path / "other").mkdir()

    def seed(name, some):
        path = write(tmp_path / name, some)
        source = {"input": path.read_text()} if later == "piped" else {}
        cli("seed", "-" if source else path, "--id-column", "ticket", **source)

    seed("export.csv", rows)
    seed(
        "other/export.csv", [(0, "text 0", "ham"), *rows[1:] * (later == "the same name elsewhere")]
    )
    model.label("0", "ann's")
    seed("part.csv", rows[:8]) if later == "part of it" else seed("export.csv", rows)
    assert [each["label"] for each in model.history("0")] == ["spam", "ham", "ann's"]


def test_a_change_of_fields_or_attributes_alone_overrules_no_one(model, tmp_path, options):
    def seed(status):
        rows = "".join(f"{n},{text},{label},{status}\n" for n, text, label in ROWS)
        (tmp_path / "a.csv").write_text("ticket,text,label,status\n" + rows)
        model.seed(tmp_path / "a.csv", **options)

    seed("open")
    model.label(id_of(model, "win"), "ham")
    model.erase(containing="pills")
    model.rebuild(attributes=["status"])
    for status in ("open", "closed"):
        seed(status)
        assert held(model) == [("lunch today", "ham"), ("win cash", "ham")]
        assert next(model.examples(containing="lunch"))["attributes"] == {"status": [status]}


def test_rows_with_one_text_and_several_subjects_are_told_apart(models, tmp_path):
    model, path = models(fields=["subject"]), tmp_path / "a.csv"
    for rows in (["one,a", "two,a", "three,b"], ["three,b", "two,b", "four,a", "one,a"]):
        path.write_text("text,subject,label\n" + "".join(f"see attached,{row}\n" for row in rows))
        model.seed(path)
        found = [f"{each['fields']['subject']},{each['label']}" for each in model.examples()]
        assert sorted(found) == sorted(rows)


def test_rows_cannot_count_twice_by_gaining_or_losing_their_ids(model, seed, tmp_path, options):
    seed(ROWS, by="import")
    other = {"id_column": "" if options else "ticket"}
    path = write(tmp_path / "later.csv", [*ROWS, ("4", "see you", "ham")])
    with pytest.raises(InvalidInput, match="would count twice"):
        model.seed(path, **other)
    model.undo(by="import")
    assert model.seed(path, **other)["learned"] == 4


def test_the_models_own_examples_can_be_edited_and_seeded_back(model, seed, cli, tmp_path):
    seed(ROWS)
    (tmp_path / "mine.csv").write_text(cli("examples").stdout.replace(",ham,", ",meal,"))
    assert model.seed(tmp_path / "mine.csv")["learned"] == 1
    assert documents(model) == {"spam": 2, "meal": 1}


def test_an_unrelated_file_that_shares_a_text_replaces_nothing(model, tmp_path):
    model.seed(write(tmp_path / "a.csv", ROWS))
    model.seed(write(tmp_path / "b.csv", [("", "win cash", "game"), ("", "goal", "game")]))
    assert documents(model) == {"spam": 2, "ham": 1, "game": 2}


def test_identical_rows_each_count_and_only_the_extra_ones_are_new(model, tmp_path):
    for copies in (2, 5, 3, 5):
        model.seed(write(tmp_path / "a.csv", [ROWS[0]] * copies + [ROWS[1]]))
    assert documents(model) == {"spam": 5, "ham": 1}


def test_a_run_that_stopped_among_identical_rows_is_finished(models, tmp_path, monkeypatch):
    monkeypatch.setattr("bayestream.operations.seeding.learning.BATCH_SIZE", 10)
    model, path = models(kind="classic"), write(tmp_path / "a.csv", ROWS * 10)
    with pytest.raises(ZeroDivisionError):
        model.seed(path, progress=lambda done, total: 1 / 0)
    assert model.seed(path)["learned"] == 20
    assert {each["id"].partition(":")[2] for each in model.examples()} == {*map(str, range(1, 31))}


def test_an_ids_rows_may_come_in_any_order_and_may_return_to_a_label(model, tmp_path):
    log = [("1", "win cash", "spam"), ("1", "win cash", "ham")]
    for rows, label in ((log, "ham"), (log[::-1], "ham"), ([*log, log[0]], "spam")):
        model.seed(write(tmp_path / "log.csv", rows), id_column="ticket")
        assert held(model) == [("win cash", label)]


def test_a_seeding_that_was_undone_can_be_done_again(model, seed):
    seed(ROWS, by="import")
    model.label(id_of(model, "win"), "ham", by="ann")
    model.undo(by="import")
    assert seed(ROWS)["learned"] == 2
    assert held(model) == [("cheap pills", "spam"), ("lunch today", "ham"), ("win cash", "ham")]
    assert seed(ROWS)["learned"] == 0


def test_undoing_a_person_does_not_open_a_row_again(model, seed):
    seed(ROWS)
    model.label(first := id_of(model, "win"), "ham", by="ann")
    model.label(first, "spam", by="bo")
    model.undo(by="bo")
    assert seed(ROWS)["learned"] == 0


def test_a_renamed_merged_or_removed_label_is_no_change(model, seed):
    seed([*ROWS, ("4", "goal", "game")])
    model.label(id_of(model, "win"), "ham")
    model.rename_label("spam", "junk")
    model.remove_label("game")
    for spelling in ("spam", "Junk"):
        rows = [(n, text, label.replace("spam", spelling)) for n, text, label in ROWS]
        assert seed([*rows, ("4", "goal", "game")])["learned"] == 0


def test_a_refused_row_is_learned_once_the_cause_is_gone(model, seed):
    model.configure(labels=["spam", "other"])
    seed([("1", "win cash", "spam")])
    rows = [("1", "win cash", "ham"), *ROWS[1:]]
    assert seed(rows)["refused"] == 2
    model.configure(labels=[])
    assert seed(rows)["learned"] == 2


@pytest.mark.parametrize("limit", [{"keep_examples": 0}, {"keep_text": False}, {"window": 2}])
def test_it_holds_for_examples_that_are_not_kept(model, seed, limit):
    model.configure(**limit)
    seed(ROWS)
    assert seed([("4", "see you", "ham"), *ROWS])["learned"] == 1


def test_it_outlasts_a_rebuild_and_a_backup(model, seed, tmp_path):
    seed(ROWS)
    model.erase(containing="pills")
    model.rebuild()
    model.export_to(tmp_path / "backup")
    model.drop()
    model.import_from(tmp_path / "backup")
    assert seed([*ROWS, ("4", "see you", "ham")], "later.csv")["learned"] == 1


def test_an_export_that_lags_behind_the_stream_overrules_nothing(model, tmp_path):
    model.learn(id="1", text="win cash", label="spam")
    model.label("1", "ham")
    assert model.seed(write(tmp_path / "a.csv", ROWS[:1]), id_column="ticket")["learned"] == 0


def test_what_is_recorded_holds_no_text_and_no_id(model, client, tmp_path):
    model.seed(write(tmp_path / "a.csv", [("jo-77", "jo wants cash", "spam")]), id_column="ticket")
    assert b"jo" not in repr(client.hgetall(key("seeds:rows"))).encode()


def test_runs_at_the_same_time_count_each_row_once(models, tmp_path, client, monkeypatch):
    monkeypatch.setattr("bayestream.operations.seeding.learning.BATCH_SIZE", 50)
    models(kind="classic", keep_examples=0)
    rows = [(n, f"w{n % 300}", f"L{n % 3}") for n in range(1000)]
    path = write(tmp_path / "a.csv", rows)
    threads = [threading.Thread(target=models().seed, args=[path]) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert word_counts(client) == expected_words([row[1:] for row in rows], "classic")


def mailbox(path, *subjects):
    letters = (
        f"From a Mon Jan  1 10:00:00 2024\nFrom: a@b.example\nSubject: {s}\n\n{s}\n\n"
        for s in subjects
    )
    path.write_text("".join(letters))
    return path


@pytest.mark.parametrize("together", [True, False])
def test_a_mail_that_moves_to_junk_and_back_is_relabelled_both_times(model, tmp_path, together):
    for place in ("inbox", "junk", "inbox"):
        paths = {
            name: mailbox(tmp_path / f"{name}.mbox", name, *["offer"] * (name == place))
            for name in ("inbox", "junk")
        }
        model.seed(paths.values()) if together else model.seed(paths[place], label=place)
        assert ("offer", place) in held(model)


def test_a_mail_that_was_corrected_where_it_lies_stays_corrected(model, tmp_path):
    paths = [mailbox(tmp_path / "ham.mbox", "lunch"), mailbox(tmp_path / "spam.mbox", "offer")]
    model.seed(paths)
    (tmp_path / "one.eml").write_text(paths[1].read_text().partition("\n")[2])
    model.seed(tmp_path / "one.eml", label="ham")
    model.seed(paths)
    assert documents(model) == {"ham": 2}


@pytest.mark.parametrize("number", range(6))
def test_a_file_that_grows_and_changes_amid_corrections(models, client, seed, options, number):
    """The plain run learns each new or edited row once, and knows nothing of files."""
    chance, model = random.Random(number), models(kind="classic")
    file, plain, unseeded, decided, done = {}, {}, set(), set(), Counter()

    def example(ticket):
        return ticket if options else id_of(model, file[ticket][0])

    for week in range(12):
        for _ in range(chance.randint(1, 3) if file else 12):
            ticket = f"t{len(file)}"
            file[ticket] = (
                f"{ticket}x w{chance.randrange(4)}",
                chance.choice("abc"),
            )
            unseeded.add(ticket)
        for ticket in chance.sample(sorted(file), 2):
            if ticket not in unseeded | decided:
                text, label = file[ticket]
                text += " more" * bool(options and chance.random() < 0.5)
                file[ticket] = (text, chance.choice([each for each in "abc" if each != label]))
                unseeded.add(ticket)
        rows = [(ticket, *row) for ticket, row in chance.sample(sorted(file.items()), len(file))]
        name, start = chance.choice(["export.csv", f"{week}.csv"]), now()
        seed(rows, name, by=f"week {week}")
        if week and chance.random() < 0.3:
            done["undo"] += model.undo(start, by=f"week {week}")["labels"]
            assert word_counts(client) == expected_words(plain.values(), "classic")
            seed(chance.sample(rows, len(rows)), name, by="again")
        plain |= {ticket: file[ticket] for ticket in unseeded}
        unseeded.clear()
        assert word_counts(client) == expected_words(plain.values(), "classic")

        relabelled, forgotten, erased = chance.sample(sorted(plain), 3)
        decided |= {relabelled, forgotten, erased}
        model.label(example(relabelled), label := chance.choice("abcd"), by="ann")
        plain[relabelled] = (plain[relabelled][0], label)
        model.forget(gone := example(forgotten))
        del plain[forgotten]
        with pytest.raises(UnknownId):
            model.history(gone)
        if week % 3 == 0:
            model.erase([example(erased)])
            del plain[erased]
    assert done["undo"]
    assert not model.check()
