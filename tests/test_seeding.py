import subprocess
from itertools import islice

import pytest

from tests.support.data import rows
from tests.support.models import documents, expected_words, problems
from tests.support.servers import eventually
from tests.support.streams import COMMAND, key, word_counts


@pytest.fixture
def mail(tmp_path):
    path = tmp_path / "mail.csv"
    path.write_text("text,label\nwin cash,spam\nwin cash,spam\nlunch today,ham\n")
    return path


def test_identical_rows_each_count_but_a_second_run_does_not(model, cli, mail):
    assert cli.json("seed", mail, mail)["learned"] == 3
    assert "skipped 3 rows already seeded" in cli("seed", mail).stdout
    assert documents(model) == {"spam": 2, "ham": 1}


def test_progress_outlasts_the_kept_examples(model, cli, mail):
    model.configure(keep_examples=0)
    cli("seed", mail)
    assert model.status()["kept_examples"] == 0
    cli("seed", mail.rename(mail.with_name("renamed.csv")))
    assert documents(model) == {"spam": 2, "ham": 1}


def test_files_replace_each_others_rows_only_by_id_column(models, cli, tmp_path):
    files = [tmp_path / "a.csv", tmp_path / "b.csv"]
    files[0].write_text("id,text,label\n1,win cash,spam\n2,lunch today,ham\n")
    files[1].write_text("id,text,label\n1,see you,ham\n")
    cli("seed", *files, "-m", "apart")
    cli("seed", *files, "--id-column", "id", "-m", "by-id")
    assert documents(models("apart")) == {"spam": 1, "ham": 2}
    assert documents(models("by-id")) == {"ham": 2}


def test_a_file_that_fails_at_its_end_changes_nothing(cli, client, mail, tmp_path):
    broken = tmp_path / "broken.csv"
    broken.write_bytes(b"text,label\n" + b"fine text,ham\n" * 12_000 + b"caf\xe9,ham\n")
    assert "line 12002" in cli("seed", mail, broken, code=2).stderr
    assert not client.dbsize()


def test_mixing_is_deterministic_and_spans_files(models, cli, client, tmp_path):
    files = [tmp_path / "spam.csv", tmp_path / "ham.csv"]
    for path in files:
        path.write_text(
            "text,label\n" + "".join(f"w{n % 7} {n} {path.stem},{path.stem}\n" for n in range(200))
        )
    for name in ("one", "two"):
        cli("seed", *files, "-m", name)
    assert models("one").explain("w1 w2 7") == models("two").explain("w1 w2 7")
    assert len({example["label"] for example in islice(models("one").examples(), 20)}) == 2


def test_a_killed_seed_is_finished_by_the_next(data, model, kind, server, client, cli):
    path, train = data / "ford" / "train.csv", rows("ford", "train")
    with subprocess.Popen([*COMMAND, "seed", path, "--url", server.url]) as seeding:
        eventually(lambda: client.hlen(key("examples")) >= len(train) // 3)
        seeding.kill()
    summary = cli.json("seed", path)
    assert summary["learned"] > 0
    assert summary["learned"] + summary["already_seeded"] == len(train)
    assert word_counts(client) == expected_words(train, kind)
    assert not problems(model)


def test_one_row_is_reported_in_the_singular(cli, tmp_path):
    (single := tmp_path / "single.csv").write_text("text,label\nwin cash,spam\n")
    shown = cli("seed", single).stdout
    assert "1 row of CSV" in shown
    assert "learned 1 example into" in shown
    assert "1 example (1 kept), 1 label," in cli("status").stdout
