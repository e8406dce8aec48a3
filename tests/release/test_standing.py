"""What people corrected or erased under the last release stands under this one."""

import shutil

import pytest

from tests.support.release import LATEST, run_released
from tests.test_seeding_again import write
from tests.test_standing import WEEK_1, WEEK_2, closed, is_anywhere, labels, relabelled


@pytest.fixture
def mended(server, models, tmp_path):
    (tmp_path / "desk").mkdir()
    weeks = [write(tmp_path / f"desk/{n}.csv", rows) for n, rows in enumerate((WEEK_1, WEEK_2))]
    for command in (
        *(["seed", week, "--id-column", "ticket"] for week in weeks),
        ["export", tmp_path / "backup"],
        ["erase", "--containing", "jo@example.com", "--yes"],
        ["label", "2", "shipping"],
    ):
        run_released(LATEST, *command, "--url", server.url)
    return labels(models())


def test_through_moved_and_grown_exports_and_a_restore(models, mended, tmp_path, client):
    model = models()
    for path in sorted(shutil.move(tmp_path / "desk", tmp_path / "archive").iterdir()):
        model.seed(path, id_column="ticket")
    assert labels(model) == mended
    model.seed(write(tmp_path / "3.csv", relabelled(closed(WEEK_2), "1", "other")))
    assert labels(model) == mended
    model.import_from(tmp_path / "backup", replace=True, keep_later=True)
    assert labels(model) == mended
    model.seed(write(tmp_path / "4.csv", relabelled(closed(WEEK_2), "2", "news")))
    assert labels(model) == mended | {"2": "news"}
    assert not is_anywhere(client, "example.com")
    assert not model.check()
