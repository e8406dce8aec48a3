import os
import shutil
import subprocess
import sys

import httpx
import orjson
import pytest

from bayestream import Unreachable, list_models
from tests.support import need
from tests.support.data import ROOT
from tests.support.llm import FakeLlm, rightly
from tests.support.servers import RedisServer
from tests.support.streams import COMMAND, clean_environment
from tests.support.teaching import declining, taught_of
from tests.support.web import WebServer


def output_of(*command, **options):
    return subprocess.check_output(list(map(str, command)), text=True, **options)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_works_installed_outside_the_checkout(tmp_path, source):
    if source == "wheel":
        output_of(
            sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT
        )
        (package,) = tmp_path.glob("*.whl")
    else:
        need(shutil.which("git") and (ROOT / ".git").exists(), "not a git checkout")
        package = f"git+{ROOT.as_uri()}"
    site = tmp_path / "site"
    offline = ("--no-index", "--no-deps", "--no-build-isolation")
    output_of(sys.executable, "-m", "pip", "install", *offline, "--target", site, package)
    installed = {path.name for path in site.iterdir() if path.suffix != ".dist-info"}
    assert installed == {"bayestream", "bayestream_cli", "bayestream_web", "bin"}

    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    (tmp_path / "mail.csv").write_text("text,label\nwin cash,spam\nlunch today,ham\n")
    output_of(site / "bin" / "bayestream", "seed", "mail.csv", **outside)
    assert output_of(site / "bin" / "bayestream", "predict", "cash", **outside).startswith("spam")
    for package in ("bayestream", "bayestream_web"):
        code = f"import {package}; print({package}.__file__)"
        assert output_of(sys.executable, "-c", code, **outside).startswith(str(site))

    variables = {k: v for k, v in outside["env"].items() if k.startswith(("BAYESTREAM_", "PYTHON"))}
    with (
        WebServer("serve", command=[site / "bin" / "bayestream"], cwd=tmp_path, **variables) as web,
        httpx.Client(base_url=web.address, trust_env=False) as http,
    ):
        http.headers["Authorization"] = f"Bearer {web.token}"
        assert "<title>Bayestream</title>" in http.get("/").text
        for path in (static := site / "bayestream_web" / "static").rglob("*.*"):
            assert http.get(f"/static/{path.relative_to(static)}").content == path.read_bytes()
        assert {path.suffix for path in static.rglob("*.*")} == {".html", ".js", ".css", ".svg"}
        assert (
            http.post("/v1/models/default/predict", json={"text": "cash"}).json()["label"] == "spam"
        )


@pytest.mark.parametrize("command", [["serve"], ["demo", "--serve"]])
def test_without_the_extra_it_names_the_command_that_installs_it(cli, monkeypatch, command):
    monkeypatch.setitem(sys.modules, "fastapi", None)
    assert "pip install 'bayestream[web]'" in cli(*command, code=1).stderr


def test_the_compose_file():
    need(shutil.which("docker-compose"), "docker-compose is not installed")
    command = ("docker-compose", "--profile", "web", "config", "--format", "json")
    secrets = {"BAYESTREAM_TOKEN": "t", "BAYESTREAM_REDIS_PASSWORD": ""}
    refusal = subprocess.run(command, cwd=ROOT, env=os.environ | secrets, capture_output=True)
    assert b"BAYESTREAM_REDIS_PASSWORD" in refusal.stderr
    assert refusal.returncode
    secrets["BAYESTREAM_REDIS_PASSWORD"] = "secret"
    config = orjson.loads(output_of(*command, cwd=ROOT, env=os.environ | secrets))
    redis, worker = config["services"]["redis"], config["services"]["worker"]
    assert [port["host_ip"] for port in redis["ports"]] == ["127.0.0.1"]
    with RedisServer(*redis["command"][1:], tcp=True, password="secret") as server:
        assert (
            server.client.config_get("append*").items()
            >= {"appendonly": "yes", "appendfsync": "always"}.items()
        )
        url = worker["environment"]["BAYESTREAM_URL"].replace(
            "redis:6379", f"127.0.0.1:{server.port}"
        )
        assert list_models(url) == []
        with pytest.raises(Unreachable, match="password"):
            list_models(server.url)
    assert redis["environment"]["REDISCLI_AUTH"] == "secret"
    assert [volume["target"] for volume in redis["volumes"]] == ["/data"]
    assert worker["healthcheck"]["test"] == ["CMD", "bayestream", "health"]
    assert not worker.keys() & {"ports", "container_name"}, "either would stop it scaling"
    web = config["services"]["web"]
    assert [port["host_ip"] for port in web["ports"]] == ["127.0.0.1"]
    assert web["environment"]["BAYESTREAM_TOKEN"] == "t"
    assert web["environment"]["BAYESTREAM_URL"] == worker["environment"]["BAYESTREAM_URL"]


def compose_services(*profiles, **variables):
    need(shutil.which("docker-compose"), "docker-compose is not installed")
    flags = [each for name in profiles for each in ("--profile", name)]
    env = os.environ | {"BAYESTREAM_REDIS_PASSWORD": "secret"} | variables
    config = output_of("docker-compose", *flags, "config", "--format", "json", cwd=ROOT, env=env)
    return orjson.loads(config)["services"]


def test_compose_runs_a_teacher_only_on_request(models, server):
    assert compose_services().keys() == {"redis", "worker"}
    model = declining(models, ["an invoice"])
    with FakeLlm(rightly) as llm:
        flags = f"--endpoint {llm.url} --llm small --describe 'billing=money matters' --drain"
        services = compose_services(
            "teacher", BAYESTREAM_TEACHER_FLAGS=flags, BAYESTREAM_LLM_KEY="key", OPENAI_API_KEY=""
        )
        variables = services["teacher"]["environment"]
        assert variables["BAYESTREAM_URL"] == services["worker"]["environment"]["BAYESTREAM_URL"]
        here = clean_environment(**variables | {"BAYESTREAM_URL": server.url, "no_proxy": "*"})
        output_of(*COMMAND, *services["teacher"]["command"], env=here)
    assert taught_of(model) == {"m0": "billing"}
    assert llm.requests[0]["key"] == "Bearer key"
    assert "money matters" in llm.requests[0]["messages"][0]["content"]


def test_compose_keeps_the_servers_own_token_on_a_volume_that_its_user_owns():
    web = compose_services("web")["web"]
    volumes = [each["target"] for each in web["volumes"] if each["type"] == "volume"]
    assert (home := web["environment"].get("BAYESTREAM_HOME")) in volumes
    as_the_user = (ROOT / "Dockerfile").read_text().partition("USER bayestream")[2]
    assert f"mkdir -m 700 {home.replace('/home/bayestream', '~')}" in as_the_user


def test_the_image_has_the_extras_that_the_commands_recommend():
    assert "'.[web,semantic,llm]'" in (ROOT / "Dockerfile").read_text()
