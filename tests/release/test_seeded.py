"""A file that an earlier release seeded can be seeded again."""

import pytest

from tests.support.release import FORMAT_1, FORMAT_2, run_released
from tests.test_seeding_again import held, id_of, write

ROWS = [(str(n), f"text{n}x word{n % 3}", "ab"[n % 2]) for n in range(10)] + [
    ("10", "text0x word0", "a")
]
NEW = [("11", "a new row", "a")]


@pytest.fixture(params=[FORMAT_1, FORMAT_2])
def released(request, server):
    return lambda *arguments: run_released(request.param, *arguments, "--url", server.url)


@pytest.fixture(params=[{}, {"id_column": "ticket"}], ids=["by text", "by id"])
def options(request):
    return request.param


@pytest.fixture
def seeded(released, models, tmp_path, options):
    """With one row relabelled by that release."""
    flags = ["--id-column", "ticket"] * bool(options)
    released("seed", write(tmp_path / "export.csv", ROWS), *flags)
    released("label", id_of(models(), "text1x"), "c")
    return models()


@pytest.mark.parametrize("rows", [ROWS, ROWS + NEW, NEW + ROWS], ids=["same", "after", "before"])
def test_what_was_forgotten_then_stays_forgotten(seeded, released, tmp_path, options, rows):
    released("forget", id_of(seeded, "text2x"))
    before = held(seeded)
    for again in (rows, rows[::-1]):
        seeded.seed(write(tmp_path / "later.csv", again), **options)
        assert held(seeded) == sorted(before + [row[1:] for row in rows if row in NEW])


@pytest.mark.parametrize("is_imported", [False, True])
def test_in_another_order_after_changes_made_since(
    seeded, released, tmp_path, options, is_imported
):
    if is_imported:
        released("export", tmp_path / "backup")
        seeded.import_from(tmp_path / "backup", replace=True)
    seeded.forget(id_of(seeded, "text2x"))
    seeded.erase(containing="text3x")
    expected = {*held(seeded)} - {ROWS[4][1:]} | {(ROWS[4][1], "d"), NEW[0][1:]}
    rows = [(n, text, "d" if n == "4" else label) for n, text, label in ROWS + NEW]
    assert seeded.seed(write(tmp_path / "later.csv", rows[::-1]), **options)["learned"] == 2
    assert held(seeded) == sorted([*expected, ROWS[0][1:]])


def test_a_seeding_that_it_undid_can_be_done_again(server, models, tmp_path):
    path = write(tmp_path / "export.csv", ROWS)
    for command in (["seed", path], ["undo", "--yes"]):
        run_released(FORMAT_2, *command, "--by", "import", "--url", server.url)
    assert models().seed(path)["learned"] == len(ROWS)
