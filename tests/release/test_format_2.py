"""What release 0.2.0's own code stores opens whole, and can still be changed."""

import pickle
from functools import partial
from pathlib import Path

import numpy as np
import orjson
import pytest

from bayestream import KINDS, open_model
from tests.release import using
from tests.release.observing import differences
from tests.release.stored import dump_keys, restore
from tests.release.texts import LABELS, PROBES
from tests.support.encoders import tiny_encoder
from tests.support.release import FORMAT_1, FORMAT_2, as_released, run_released
from tests.support.servers import eventually
from tests.support.streams import key, word_counts

in_format_2 = partial(as_released, release=FORMAT_2)


def assert_is_as_seen(model, seen, has_same_maths=True):
    now = orjson.loads(orjson.dumps(using.observe(model)))
    if not has_same_maths:
        now["answers"] = seen["answers"]
    if "quality" in seen and seen["quality"]["estimate"]["basis"] == "audit":
        # The same draws are there, but today's model judges them, and a few may count for nothing.
        judged = {"accuracy", "interval"}
        now["quality"]["estimate"] |= {name: seen["quality"]["estimate"][name] for name in judged}
        seen = seen | {"quality": seen["quality"] | {"labels": now["quality"]["labels"]}}
    assert not differences(seen, now, seen["kind"])


def assert_can_be_emptied(model, awaiting=()):
    for item in awaiting:
        model.label(item["id"], LABELS[1])  # By now an alias.
        assert model.history(item["id"])[-1]["label"] == "tech"
    for example in list(model.examples()):
        model.forget(example["id"])
    status = model.status()
    assert (status["format"], status["labels"], status["vocabulary"]) == (3, {}, 0)
    with using.client_of(model)[1] as client:
        assert not word_counts(client)
        assert not client.exists(key("rows"), key("log"), key("cells"))
    assert not model.check()


def assert_opens_whole(model, client, made, has_same_maths=True):
    before = dump_keys(client)
    assert_is_as_seen(model, made["seen"], has_same_maths)
    assert len(model.review(40)) == 40
    assert dump_keys(client) == before

    model.configure(max_dead=made["seen"]["settings"]["max_dead"])
    assert model.status()["format"] == 3
    assert_is_as_seen(model, made["seen"], has_same_maths)
    assert any(item["audit"] for item in made["review"])
    ids = [item["id"] for item in made["review"]]
    assert not differences(made["review"], model.messages(ids), "classic")
    assert {each["id"] for each in model.review(1000)} >= set(ids)
    assert_can_be_emptied(model, made["review"])


@pytest.mark.parametrize(
    "settings",
    [*({"kind": kind} for kind in KINDS), {"token_pattern": r"\b\w\w+"}],
    ids=lambda settings: next(iter(settings.values())),
)
def test_keys_and_exports_open_whole(server, client, models, tmp_path, settings):
    if settings.get("kind") == "semantic":
        settings = settings | {"encoder": tiny_encoder(tmp_path / "encoder")}
    made = in_format_2(using.build, server.url, str(tmp_path), settings)
    seen = made["seen"]
    assert (using.MARKED in seen["words"][LABELS[0]]) is ("token_pattern" not in settings)
    assert seen["quality"]["estimate"]["basis"] == "audit"
    assert {each["state"] for past in seen["histories"] for each in past} > {"replaced", "undone"}
    assert_opens_whole(models(), client, made)

    client.flushall()
    (model := models()).import_from(tmp_path / "export")
    # An export of that release has no predictions, and so no audit.
    assert_is_as_seen(model, {name: seen[name] for name in seen.keys() - {"quality"}})
    assert model.seed(tmp_path / "seeded.csv")["learned"] == 0
    assert_can_be_emptied(model)


def test_a_model_of_format_1_that_it_migrated_opens_whole(server, client, models, tmp_path, kind):
    restore(client, kind)
    made = in_format_2(using.build, server.url, str(tmp_path), None)
    assert client.hget(key("examples"), "e0").startswith(b"[")
    assert_opens_whole(models(), client, made, has_same_maths=kind == "classic")


def test_one_that_it_had_begun_to_migrate_opens_whole(server, client, models, kind):
    restore(client, kind)
    seen, model = in_format_2(using.begin_migration, server.url), models()
    assert (client.hget(key("model"), "format"), client.exists(key("rows"))) == (b"2", 1)
    assert_is_as_seen(model, seen, has_same_maths=kind == "classic")
    assert_can_be_emptied(model)


def test_an_embedded_folder_opens_whole(tmp_path):
    made = in_format_2(using.build, None, str(tmp_path), {"kind": "boosted"})
    eventually(lambda: not list(tmp_path.glob("home/*.sock")), what="its server to stop")
    with open_model() as model:
        socket = Path(model.status()["server"]["socket"])
        with using.client_of(model)[1] as client:
            assert_opens_whole(model, client, made)
    eventually(lambda: not socket.exists(), what="the embedded server to stop")


def test_a_pickled_classifier_opens(tmp_path):
    probabilities = in_format_2(using.pickle_classifier, str(tmp_path / "pickle"))
    classifier = pickle.loads((tmp_path / "pickle").read_bytes())
    assert np.allclose(classifier.predict_proba(PROBES), probabilities, atol=1e-4)
    assert classifier.partial_fit(["zzqx"] * 3, ["new"] * 3).predict(["zzqx"]) == ["new"]


def test_a_prediction_that_format_1_kept_before_there_was_a_model(server, models, tmp_path):
    for command in (["send", "win cash", "--id", "m1"], ["worker", "--drain"]):
        run_released(FORMAT_1, *command, "--url", server.url)
    (model := models()).learn(text="lunch", label="ham")
    assert not model.check()
    model.export_to(tmp_path / "backup")
    (copy := models("copy")).import_from(tmp_path / "backup")
    assert [item["text"] for item in copy.review()] == ["win cash"]
