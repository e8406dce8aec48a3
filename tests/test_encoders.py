"""Finding, checking and running encoders, and the real one at work."""

import builtins
import csv
import os
import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import onnx
import orjson
import pandas as pd
import pytest
from safetensors.numpy import save_file

from bayestream import BayestreamError, InvalidInput, encoders
from bayestream.encoders import fetching
from bayestream.encoders.layout import files_in
from bayestream.encoders.running import Encoder
from bayestream.model.settings import DEFAULT_ENCODER
from tests.support.data import rows
from tests.support.encoders import real_encoder, tiny_encoder
from tests.support.models import teach
from tests.support.streams import COMMAND, clean_environment, dead_letters, key, xadd

TICKETS = [
    ("I was charged twice this month", "billing"),
    ("please send the invoice", "billing"),
    ("the parcel never arrived", "delivery"),
    ("where is my order", "delivery"),
]
WITHOUT_THE_EXTRA = [
    sys.executable,
    "-c",
    "import sys; sys.modules['onnxruntime'] = None\n"
    "from bayestream_cli.__main__ import main; main()",
]


def run(server, *arguments, command=COMMAND, **variables):
    command = [*command, *map(str, arguments), "--url", server.url]
    done = subprocess.run(
        command, capture_output=True, text=True, env=clean_environment(**variables), timeout=60
    )
    return done.returncode, " ".join((done.stdout + done.stderr).split())


def saved(path, examples):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *examples])
    return path


def assert_a_worker_leaves_messages_waiting(server, remedy, **how):
    xadd(server.client, [{"text": "cash", "label": "money"}, {"text": "soup"}])
    code, said = run(server, "worker", "--drain", **how)
    assert code
    assert remedy in said
    assert "Traceback" not in said
    assert server.client.xlen(key("in")) == 2
    assert not dead_letters(server.client)


def test_without_the_extra_messages_wait(server, models, tmp_path):
    models(encoder=tiny_encoder(tmp_path))
    assert_a_worker_leaves_messages_waiting(server, encoders.INSTALL, command=WITHOUT_THE_EXTRA)


def test_without_the_network_messages_wait(server, models, tmp_path):
    real_encoder()
    models(kind="semantic")
    offline = {"HF_HUB_OFFLINE": 1, "HF_HUB_CACHE": tmp_path}
    assert_a_worker_leaves_messages_waiting(server, f"hf download {DEFAULT_ENCODER}", **offline)


def test_a_worker_with_another_encoder_refuses_until_a_rebuild(server, models, tmp_path):
    teach(models(encoder=tiny_encoder(tmp_path)), [("cash", "money"), ("soup", "food")])
    tiny_encoder(tmp_path, width=24, seed=1)
    assert_a_worker_leaves_messages_waiting(server, "made with another encoder")
    assert run(server, "rebuild", "--yes")[0] == 0
    assert run(server, "predict", "bread")[1].startswith("food")


def test_other_kinds_never_import_its_libraries(server, tmp_path):
    script = f"""
import sys, bayestream
with bayestream.open_model("default", url={server.url!r}) as model:
    model.seed({str(saved(tmp_path / "few.csv", TICKETS))!r})
    assert model.predict("invoice").label == "billing" and not model.check()
print(*{{"onnxruntime", "tokenizers", "huggingface_hub"}} & sys.modules.keys())"""
    assert not subprocess.check_output([sys.executable, "-c", script], text=True).strip()


@pytest.mark.parametrize(
    ("pooling", "like"), [("cls_token", "cash"), ("lasttoken", "soup"), (None, "soup cash")]
)
def test_an_encoder_has_its_own_width_and_pooling(tmp_path, pooling, like):
    encoder = Encoder(tiny_encoder(tmp_path, width=40, pooling=pooling))
    both, alike, other, _ = encoder.encode(["cash soup", like, "ferry", "train " * 5000])
    assert len(both) == 40
    assert np.array_equal(both, alike)
    assert not np.array_equal(both, other)


def test_padding_changes_no_vector(tmp_path):
    encoder = Encoder(tiny_encoder(tmp_path, pooling="max_tokens"))
    padded = encoder.encode_afresh(["cash", "soup bread ferry"])[0]
    assert np.array_equal(padded, encoder.encode_afresh(["cash"])[0])


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("model.onnx", None, "there is no encoder in"),
        ("model.onnx", "not a graph", "cannot use the encoder"),
        ("tokenizer.json", "{", "cannot use the encoder"),
        ("1_Pooling/config.json", '{"pooling_mode_other": true}', "its pooling is other"),
    ],
)
def test_a_bad_folder_makes_no_model(models, tmp_path, file, content, cause):
    path = Path(tiny_encoder(tmp_path), file)
    path.write_text(content) if content else path.unlink()
    with pytest.raises(BayestreamError, match=cause):
        models(encoder=tmp_path)
    assert not models().exists()


def test_the_flag_implies_the_kind_and_a_folder_gets_its_full_path(
    cli, models, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    folder = tiny_encoder(tmp_path / "mine")
    for _ in range(2):
        cli("seed", saved(tmp_path / "few.csv", TICKETS), "--encoder", "mine")
    settings = models().configure()
    assert (settings.kind, settings.encoder) == ("semantic", folder)
    with pytest.raises(InvalidInput, match="encoder belongs to semantic"):
        models("other", kind="boosted", encoder=folder)
    with pytest.raises(BayestreamError, match="neither a folder nor a name"):
        models("other", encoder="no/such/folder")


def test_seed_mentions_the_kind_only_to_boosted_with_few_examples(models, tmp_path):
    few = saved(tmp_path / "few.csv", TICKETS)
    many = saved(tmp_path / "many.csv", TICKETS * 20)
    assert models("a").seed(few)["hint"].endswith("bayestream rebuild -m a --kind semantic")
    assert models("b").seed(many)["hint"] is None
    assert models("c").seed(few, kind="classic")["hint"] is None


def test_the_default_must_have_the_pinned_digest(monkeypatch):
    real_encoder()
    pin = fetching.PINS[DEFAULT_ENCODER]
    monkeypatch.setitem(fetching.PINS, DEFAULT_ENCODER, pin._replace(digest="0" * 64))
    with pytest.raises(BayestreamError, match="not those published"):
        encoders.load(DEFAULT_ENCODER)


def test_seed_and_predict_need_no_other_step(server, tmp_path):
    real_encoder()
    assert run(server, "seed", saved(tmp_path / "few.csv", TICKETS), "--kind", "semantic")[0] == 0
    assert run(server, "predict", "courier lost package")[1].startswith("delivery")


def test_names_alone_give_answers_but_no_certainty(models):
    real_encoder()
    model = models(kind="semantic", labels=["billing", "LostParcel", "password_reset"])
    answers = model.predict_many(["I cannot log in", "my package is missing", "wrong invoice"])
    assert [each.label for each in answers] == ["password_reset", "LostParcel", "billing"]
    assert max(each.confidence for each in answers) < 0.95
    assert model.predict("what a lovely sunset").confidence < 0.6


def test_with_three_examples_a_label_tune_finds_it_far_ahead(data, cli, tmp_path):
    real_encoder()
    seen = Counter()
    few = [row for row in rows("banking77", "train") if seen.update(row[1:]) or seen[row[1]] <= 3]
    test = saved(tmp_path / "test.csv", rows("banking77", "test")[::8])
    report = cli.json("tune", saved(tmp_path / "train.csv", few), "--test", test)
    *others, semantic = report["results"]
    assert report["command"].endswith("--kind semantic")
    assert semantic["accuracy"] > max(0.65, 0.15 + max(each["accuracy"] for each in others))
    assert semantic["calibration_error"] < 0.15


def test_telemetry_is_off_before_the_runtime_is_imported(tmp_path):
    program = f"""
import os, sys
from bayestream import encoders

class Watch:
    def find_spec(self, name, *_):
        if name == "onnxruntime.capi":  # It exits before the real library could start.
            print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
            os._exit(0)

sys.meta_path.insert(0, Watch())
encoders.load({tiny_encoder(tmp_path)!r})
"""
    environment = clean_environment(ORT_DISABLE_TELEMETRY=0)
    assert subprocess.check_output([sys.executable, "-c", program], env=environment) == b"1\n"


def with_files(folder, **files):
    for name, content in files.items():
        (path := Path(folder, name.replace("__", "/") + ".json")).parent.mkdir(exist_ok=True)
        path.write_bytes(orjson.dumps(content))
    return folder


def modules(*kinds):
    paths = ["", *(f"{number}_{kind}" for number, kind in enumerate(kinds, 1))]
    named = zip(["Transformer", *kinds], paths, strict=True)
    return [{"type": f"sentence_transformers.models.{kind}", "path": path} for kind, path in named]


def with_dense(folder, activation="Tanh"):
    dense = {"2_Dense__config": {"activation_function": f"torch.nn.modules.{activation}"}}
    with_files(folder, modules=modules("Pooling", "Dense", "Normalize"), **dense)
    chance = np.random.default_rng(0)
    tensors = {"linear.weight": chance.normal(size=(8, 16)), "linear.bias": chance.normal(size=8)}
    save_file(tensors, Path(folder, "2_Dense", "model.safetensors"))
    return tensors


def test_a_dense_layer_a_prompt_and_a_named_pooling_are_honoured(tmp_path):
    tensors = with_dense(folder := tiny_encoder(tmp_path))
    prompts = {"prompts": {"a": "ferry "}, "default_prompt_name": "a"}
    with_files(
        folder, config_sentence_transformers=prompts, sentence_bert_config={"do_lower_case": True}
    )
    with_files(folder, **{"1_Pooling__config": {"pooling_mode": "mean"}})
    table = onnx.numpy_helper.to_array(onnx.load(tmp_path / "model.onnx").graph.initializer[0])
    wanted = np.tanh(
        tensors["linear.weight"] @ table[[3, -1]].mean(axis=0) + tensors["linear.bias"]
    )
    cash, unknown = Encoder(folder).encode(["CASH", "zzqx"])
    assert cash == pytest.approx((254 * wanted / np.linalg.norm(wanted)).clip(-127, 127), abs=1)
    assert not unknown.any()


def test_a_model_that_was_made_without_the_layers_keeps_its_vectors(server, models, tmp_path):
    teach(models(encoder=tiny_encoder(tmp_path)), [("cash", "money"), ("soup", "food")])
    with_dense(tmp_path)
    assert run(server, "predict", "bread")[1].startswith("food")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda folder: with_dense(folder, "Mish"), "the activation Mish"),
        (lambda folder: with_files(folder, modules=modules("LSTM")), "the module LSTM"),
        (
            lambda folder: with_files(folder, modules=modules("Pooling", "Dense")),
            "no model.safetensors",
        ),
        (lambda folder: Path(folder, "model.onnx").unlink(), "optimum-cli export onnx --model"),
        (lambda folder: os.truncate(Path(folder, "model.onnx"), 500), "damaged or cut short"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(models, tmp_path, change, cause):
    change(tiny_encoder(tmp_path))
    with pytest.raises(BayestreamError, match=cause):
        models(encoder=tmp_path)


def test_weights_in_a_file_of_their_own(tmp_path):
    before = Encoder(tiny_encoder(tmp_path)).encode(["cash"])
    path = tmp_path / "model.onnx"
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="model.onnx_data")
    assert np.array_equal(Encoder(tmp_path).encode(["cash"]), before)


@pytest.mark.parametrize(
    ("cgroup", "allowed_cores", "threads"),
    [
        ({"cpu.max": "150000 100000"}, 64, 2),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 64, 1),
        ({"cpu.max": "max 100000"}, 3, 3),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64, 8),
    ],
)
def test_its_threads_keep_to_a_containers_share_of_a_large_machine(
    tmp_path, monkeypatch, cgroup, allowed_cores, threads
):
    def redirected(real):
        def call(path, *arguments, **options):
            if isinstance(path, str):
                path = path.replace("/sys/fs/cgroup", str(tmp_path))
            return real(path, *arguments, **options)

        return call

    encoder = Encoder(tiny_encoder(tmp_path / "encoder"))
    (tmp_path / "cpu").mkdir()
    for name, content in cgroup.items():
        (tmp_path / name).write_text(content + "\n")
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(allowed_cores)))
    monkeypatch.setattr(os.path, "exists", redirected(os.path.exists))
    monkeypatch.setattr(builtins, "open", redirected(open))
    pool = Mock(wraps=ThreadPoolExecutor)
    monkeypatch.setattr("bayestream.encoders.running.ThreadPoolExecutor", pool)
    assert encoder.encode_afresh(["cash soup " * 50] * 100).any()
    pool.assert_called_once_with(threads)


def test_a_partly_filled_cache_is_completed(tmp_path, monkeypatch):
    hub, cache = Path(tiny_encoder(tmp_path / "hub", pooling="cls_token")), tmp_path / "cache"
    listing = Mock(return_value=Mock(siblings=[Mock(rfilename=name) for name in files_in(hub)]))
    shutil.copytree(hub, cache, ignore=shutil.ignore_patterns("config.json"))
    monkeypatch.setattr("huggingface_hub.model_info", listing)
    monkeypatch.setattr(
        "huggingface_hub.try_to_load_from_cache", lambda _, file, **__: str(cache / file)
    )
    monkeypatch.setattr(
        "huggingface_hub.hf_hub_download",
        lambda _, file, **__: shutil.copy(hub / file, cache / file),
    )
    assert (
        encoders.load("owner/name").digest
        == encoders.load("owner/name").digest
        == Encoder(hub).digest
    )
    assert listing.call_count == 1


def test_the_multilingual_encoder_and_the_warning_of_an_english_one(data, models):
    real_encoder()
    (model := models(kind="semantic")).learn_many(rows("xsid", "train"))
    for language, warnings in (("en", 0), ("de", 1)):
        model.predict_many(
            [
                {"id": n, "text": row[0]}
                for n, row in enumerate(rows("xsid", f"test-{language}")[:100])
            ]
        )
        assert (
            sum("--encoder multilingual" in each for each in model.status()["warnings"]) == warnings
        )
    model.rebuild(encoder="multilingual")
    assert not any("--encoder multilingual" in each for each in model.status()["warnings"])
    for language, least in (("en", 0.88), ("de", 0.65), ("zh", 0.78), ("ar", 0.65)):
        table = pd.DataFrame(rows("xsid", f"test-{language}")[::3], columns=["text", "label"])
        assert model.evaluate(table)["accuracy"] > least
