import os
import shutil
import subprocess
import sys

import orjson
import pytest

from tests.support import need
from tests.support.data import ROOT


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
    assert installed == {"bayestream", "bayestream_cli", "bin"}

    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    (tmp_path / "mail.csv").write_text("text,label\nwin cash,spam\nlunch today,ham\n")
    output_of(site / "bin" / "bayestream", "seed", "mail.csv", **outside)
    assert output_of(site / "bin" / "bayestream", "predict", "cash", **outside).startswith("spam")
    where = output_of(sys.executable, "-c", "import bayestream as b; print(b.__file__)", **outside)
    assert where.startswith(str(site))


def test_the_compose_file():
    need(shutil.which("docker-compose"), "docker-compose is not installed")
    config = orjson.loads(output_of("docker-compose", "config", "--format", "json", cwd=ROOT))
    redis, worker = config["services"]["redis"], config["services"]["worker"]
    assert [port["host_ip"] for port in redis["ports"]] == ["127.0.0.1"]
    assert "--appendonly yes" in " ".join(redis["command"])
    assert [volume["target"] for volume in redis["volumes"]] == ["/data"]
    assert worker["healthcheck"]["test"] == ["CMD", "bayestream", "health"]
    assert not worker.keys() & {"ports", "container_name"}, "either would stop it scaling"
