"""The alert rules, held to Prometheus's own tool and to the real metrics."""

import re
import shutil
import subprocess

from bayestream import metrics_text
from bayestream.problems.catalogue import CATALOGUE
from tests.support import need
from tests.support.data import ROOT
from tests.support.models import SPAM_AND_HAM

RULES = (ROOT / "deploy/alerts.yml").read_text()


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
