"""The alert rules, held to Prometheus itself and to the real metrics."""

import re
import shutil
import subprocess
from contextlib import suppress

import httpx
import yaml

from bayestream import metrics_text
from bayestream.problems.catalogue import CATALOGUE
from tests.deploy.programs import running
from tests.support import need
from tests.support.data import ROOT
from tests.support.models import SPAM_AND_HAM
from tests.support.servers import eventually, free_port
from tests.support.streams import key
from tests.support.web import WebServer

RULES = (ROOT / "deploy/alerts.yml").read_text()
IN_THE_FOLDER = {"config.file": "prometheus.yml", "storage.tsdb.path": "data"}


def promtool(*arguments, input=None):
    need(shutil.which("promtool"), "promtool is not installed")
    done = subprocess.run(["promtool", *arguments], cwd=ROOT, input=input, capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()


def test_the_configuration_is_valid_and_each_rule_fires():
    promtool("check", "config", "--syntax-only", "deploy/prometheus.yml")
    promtool("test", "rules", "tests/deploy/alerts_test.yml")


def test_the_rules_name_metrics_and_codes_that_exist(server, models):
    model = models()
    model.learn_many(SPAM_AND_HAM)
    model.send("waiting")
    text = metrics_text(server.url)
    promtool("check", "metrics", input=text.encode())
    named = set(re.findall(r"bayestream_\w+", RULES))
    assert named
    assert named <= set(re.findall(r"^(\w+)\{", text, re.MULTILINE))
    codes = {code for each in re.findall(r'code=~"(.*?)"', RULES) for code in each.split("|")}
    assert codes
    assert codes <= {key.partition(".")[0] for key in CATALOGUE}


def configure_for_this_machine(folder, web):
    """Only the address, the token's place and the intervals differ."""
    config = yaml.safe_load((ROOT / "deploy/prometheus.yml").read_text())
    config["global"] = {"evaluation_interval": "1s"}
    (job,) = config["scrape_configs"]
    job |= {"scrape_interval": "3s", "scrape_timeout": "3s"}
    job["static_configs"][0]["targets"] = [web.address.removeprefix("http://")]
    job["authorization"]["credentials_file"] = "token"
    (folder / "token").write_text(web.token)
    (folder / "alerts.yml").write_text(RULES)
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))


def test_prometheus_scrapes_serve_and_notices_a_message_that_waits(server, models, tmp_path):
    models("shop-1").learn_many(SPAM_AND_HAM)
    server.client.xadd(key("in", "shop-1"), {"text": "sent long ago"}, id="1-0")
    address = f"127.0.0.1:{free_port()}"

    def alerts():
        with suppress(httpx.TransportError):
            reply = httpx.get(f"http://{address}/api/v1/alerts", trust_env=False)
            if reply.is_success:
                return [each["labels"]["alertname"] for each in reply.json()["data"]["alerts"]]
        return None

    with WebServer("serve", "--url", server.url) as web:
        configure_for_this_machine(tmp_path, web)
        with running(tmp_path, "prometheus", {"web.listen-address": address} | IN_THE_FOLDER):
            eventually(lambda: alerts() == ["BayestreamMessagesWait"], 60, "that alert alone")
