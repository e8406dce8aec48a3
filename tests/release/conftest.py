import pytest

from tests.release.observing import Place


@pytest.fixture
def place(server, tmp_path):
    return Place(server.url, server.client, tmp_path)
