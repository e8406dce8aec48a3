import os
from contextlib import ExitStack

import hypothesis
import orjson
import pytest
from typer.testing import CliRunner

from bayestream import open_model
from bayestream_cli.app import app
from tests.support import need
from tests.support.data import DATA, MISSING, has_data
from tests.support.servers import RedisServer
from tests.support.tagged import ROWS

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch, tmp_path):
    """No test may reach the developer's own Redis or data folder."""
    for name in os.environ.keys() - {"BAYESTREAM_DATA", "BAYESTREAM_TEST_SERVER"}:
        if name.startswith("BAYESTREAM_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("BAYESTREAM_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("BAYESTREAM_IDLE_SECONDS", "0.3")


@pytest.fixture(scope="session")
def data():
    need(has_data(), MISSING)
    return DATA


@pytest.fixture(scope="session")
def _shared_server():
    with RedisServer() as server:
        yield server


@pytest.fixture
def server(_shared_server):
    """An empty server. A test that breaks or reconfigures one starts its own."""
    _shared_server.client.flushall()
    return _shared_server


@pytest.fixture
def client(server):
    return server.client


@pytest.fixture
def models(server):
    """Opens models on the server, creating one if it is given settings."""
    with ExitStack() as opened:

        def open_one(name="default", **settings):
            model = opened.enter_context(open_model(name, url=server.url))
            if settings:
                model.create(**settings)
            return model

        yield open_one


@pytest.fixture(params=["classic", "boosted"])
def kind(request):
    return request.param


@pytest.fixture
def model(models, kind):
    return models(kind=kind)


@pytest.fixture
def tagger(models):
    model = models(multi_label=True)
    model.learn_many(ROWS, ids=[f"e{n}" for n in range(len(ROWS))])
    return model


class Cli:
    def __init__(self, url):
        self._environment = {"BAYESTREAM_URL": url}

    def __call__(self, *arguments, code=0, input=None):
        result = CliRunner().invoke(
            app, list(map(str, arguments)), input, self._environment, catch_exceptions=False
        )
        assert result.exit_code == code, result.output
        return result

    def json(self, *arguments):
        return orjson.loads(self(*arguments, "--json").stdout)

    def lines(self, *arguments, input=None):
        return list(map(orjson.loads, self(*arguments, "--json", input=input).stdout.splitlines()))


@pytest.fixture
def cli(server):
    return Cli(server.url)
