"""What release 0.3.0's own code stores opens whole, and can still be changed."""

import pickle
from functools import partial
from pathlib import Path

import numpy as np
import orjson
import pytest

from bayestream import Tokens, open_model
from tests.release import using_format_3 as using
from tests.release.observing import differences
from tests.release.stored import dump_keys, restore_keys
from tests.release.using import client_of
from tests.support.encoders import tiny_encoder
from tests.support.release import FORMAT_3, as_released
from tests.support.servers import RedisServer, eventually
from tests.support.streams import key, word_counts

in_format_3 = partial(as_released, release=FORMAT_3)
VARIANTS = {
    "classic": {"kind": "classic"},
    "boosted": {"kind": "boosted", "fields": ["subject"]},
    "semantic": {"kind": "semantic"},
    "tags": {"kind": "boosted", "multi_label": True},
    "semantic-tags": {"kind": "semantic", "multi_label": True},
}


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return tiny_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="module")
def built(tmp_path_factory, encoder):
    variants = {
        name: settings | {"encoder": encoder} if settings["kind"] == "semantic" else settings
        for name, settings in VARIANTS.items()
    }
    folder = str(tmp_path_factory.mktemp("built"))
    with RedisServer() as server:
        return in_format_3(using.build_each, server.url, folder, variants)


def assert_is_as_seen(model, seen):
    now = using.observe(model, [item["id"] for item in seen["waiting"]])
    assert not differences(seen, orjson.loads(orjson.dumps(now)), seen["kind"])


def assert_knows_its_seeded_rows(model, folder):
    """Seeding again overrules no correction, forget or erase, in the backlog either."""
    before = list(model.examples()), model.status()["backlog"]
    reports = [model.seed(folder / "by-text.csv"), model.seed(folder / "by-id.csv", **using.BY_ID)]
    assert [report["learned"] for report in reports] == [0, 0]
    assert (list(model.examples()), model.status()["backlog"]) == before


def assert_tells_machines_from_people(model):
    for example_id in ("w0", "w1"):
        model.label(example_id, "travel", by=using.MACHINE)
    by_person, by_machine = model.messages(["w0", "w1"])
    assert by_person["given"] in ("food", ["food"])
    assert by_machine["given"] in ("travel", ["travel"])


def assert_can_be_emptied(model):
    for item in model.review(1000):
        model.label(item["id"], "other")  # By now an alias.
    assert model.status()["backlog"] == 0
    assert "other" not in model.status()["labels"]
    for example in list(model.examples()):
        model.forget(example["id"])
    status = model.status()
    assert (status["labels"], status["vocabulary"]) == ({}, 0)
    with client_of(model)[1] as client:
        assert not word_counts(client)
        assert not client.exists(key("cells"))
    assert not model.check()


def assert_opens_whole(model, made, folder):
    seen = made["seen"]
    url, client = client_of(model)
    with client:
        before = dump_keys(client)
        assert_is_as_seen(model, seen)
        assert dump_keys(client) == before
    with Tokens(url) as tokens:
        assert tokens.find(made["secrets"]) == [*made["tokens"], None]
        tokens.revoke("desk")
        assert tokens.find(made["secrets"]) == [None, None]

    model.configure(max_dead=seen["settings"]["max_dead"])
    assert_is_as_seen(model, seen)
    assert_knows_its_seeded_rows(model, folder)
    assert_tells_machines_from_people(model)
    model.teacher(function=lambda text, labels: "food", drain=True, by=using.MACHINE)
    assert model.message("declined")["by"] == using.MACHINE
    assert_can_be_emptied(model)


@pytest.mark.parametrize("name", VARIANTS)
def test_keys_open_whole(built, client, models, name):
    made = built[name]
    assert made["seen"]["backlog"] == 12
    assert made["seen"]["quality"]["estimate"]["basis"] == "audit"
    assert [each["by"] for each in made["seen"]["machines"]] == [using.MACHINE]
    restore_keys(client, made["keys"])
    assert_opens_whole(models(), made, Path(made["folder"]))


@pytest.mark.parametrize("name", VARIANTS)
def test_exports_open_whole(built, models, name):
    folder, model = Path(built[name]["folder"]), models()
    model.import_from(folder / "export")
    assert_is_as_seen(model, built[name]["seen"])
    assert_knows_its_seeded_rows(model, folder)
    assert_tells_machines_from_people(model)
    assert_can_be_emptied(model)


def test_an_embedded_folder_opens_whole(tmp_path):
    made = in_format_3(using.build, None, str(tmp_path), VARIANTS["boosted"])
    eventually(lambda: not list(tmp_path.glob("home/*.sock")), what="its server to stop")
    with open_model() as model:
        socket = Path(model.status()["server"]["socket"])
        assert_opens_whole(model, made, tmp_path)
    eventually(lambda: not socket.exists(), what="the embedded server to stop")


def test_pickled_classifiers_open(tmp_path, encoder):
    recorded = in_format_3(using.pickle_classifiers, str(tmp_path / "pickle"), encoder)
    classifiers = pickle.loads((tmp_path / "pickle").read_bytes())
    for classifier, probabilities in zip(classifiers, recorded, strict=True):
        assert np.allclose(classifier.predict_proba(using.PROBES), probabilities, atol=1e-4)
        label = ["new"] if classifier.multi_label else "new"
        classifier.partial_fit(["zzqx"] * 10, [label] * 10)
        assert classifier.classes_[classifier.predict_proba(["zzqx"]).argmax()] == "new"
