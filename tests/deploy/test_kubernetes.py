"""The manifests, held to a real API server. It has no nodes, so their commands are run here."""

from contextlib import ExitStack, suppress
from copy import deepcopy

import httpx
import pytest
import trustme
import yaml

from bayestream import __version__
from tests.deploy.programs import running
from tests.support.data import ROOT
from tests.support.models import SPAM_AND_HAM
from tests.support.servers import eventually, free_port
from tests.support.streams import WorkerProcess, scraped
from tests.support.web import WebServer

WORKER, WEB, SERVICE = yaml.safe_load_all((ROOT / "deploy/kubernetes.yaml").read_text())
TOKEN = "a-token-for-this-test-alone"


def container_of(deployment):
    return deployment["spec"]["template"]["spec"]["containers"][0]


@pytest.fixture
def api(tmp_path):
    """A namespace that warns of whatever the strictest standard for pods forbids."""
    store, peers, port = f"http://127.0.0.1:{free_port()}", free_port(), free_port()
    trustme.CA().issue_cert("localhost").private_key_pem.write_to_path(tmp_path / "key")
    (tmp_path / "tokens").write_text(f"{TOKEN},admin,1,system:masters\n")
    of_store = {"listen-client-urls": store, "advertise-client-urls": store}
    of_store["listen-peer-urls"] = f"http://127.0.0.1:{peers}"
    of_server = {
        "etcd-servers": store,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": port,
        "cert-dir": ".",
        "token-auth-file": "tokens",
        "service-account-issuer": "test",
        "service-account-key-file": "key",
        "service-account-signing-key-file": "key",
        "service-cluster-ip-range": "10.0.0.0/24",
    }
    options = {"headers": {"Authorization": f"Bearer {TOKEN}"}, "verify": False, "trust_env": False}
    with ExitStack() as cleanup:
        cleanup.enter_context(running(tmp_path, "etcd", of_store))
        cleanup.enter_context(running(tmp_path, "kube-apiserver", of_server))
        http = httpx.Client(base_url=f"https://127.0.0.1:{port}", timeout=60, **options)
        cleanup.enter_context(http)

        def is_ready():
            with suppress(httpx.TransportError):
                return http.get("/readyz").is_success

        eventually(is_ready, 120, "the API server")
        labels = {"pod-security.kubernetes.io/warn": "restricted"}
        space = {"metadata": {"name": "bayestream", "labels": labels}}
        http.post("/api/v1/namespaces", json=space).raise_for_status()
        yield http


def objections(api, manifest):
    group = "api" if manifest["apiVersion"] == "v1" else "apis"
    path = f"/{group}/{manifest['apiVersion']}/namespaces/bayestream/{manifest['kind'].lower()}s"
    reply = api.post(path, json=manifest, params={"dryRun": "All", "fieldValidation": "Strict"})
    return reply.headers.get("Warning", "") if reply.is_success else reply.text


def test_an_api_server_takes_them_and_refuses_a_planted_fault(api):
    assert [objections(api, each) for each in (WORKER, WEB, SERVICE)] == [""] * 3
    mistyped, unsafe = deepcopy(WORKER), deepcopy(WEB)
    container_of(mistyped)["livenessProbe"]["periodSecond"] = 1
    del container_of(unsafe)["securityContext"]
    assert "periodSecond" in objections(api, mistyped)
    assert "allowPrivilegeEscalation" in objections(api, unsafe)


def test_they_name_this_version_and_the_images_user():
    for deployment in (WORKER, WEB):
        assert container_of(deployment)["image"] == f"bayestream:{__version__}"
        user = deployment["spec"]["template"]["spec"]["securityContext"]["runAsUser"]
        assert f"--uid {user} " in (ROOT / "Dockerfile").read_text()
    assert SERVICE["spec"]["selector"] == WEB["spec"]["template"]["metadata"]["labels"]


def test_the_workers_command_serves_and_passes_its_probes(server, models, cli):
    container, port, model = container_of(WORKER), free_port(), models("shop-1")
    model.learn_many(SPAM_AND_HAM)
    _, *flags = container["args"]
    here = ("--metrics-host", "127.0.0.1", "--metrics-port", port)
    with WorkerProcess(server.url, *flags, *here):
        assert model.ask("cash", timeout=60).label == "spam"
        eventually(lambda: 'bayestream_serving{model="shop-*"} 1.0' in scraped(port))
        eventually(lambda: server.client.exists("bayestream:workers"))
        for probe in ("startupProbe", "livenessProbe"):
            cli(*container[probe]["exec"]["command"][1:])


def test_the_web_command_passes_its_probe_and_is_scraped_by_its_name(server):
    container = container_of(WEB)
    variables = {each["name"]: each.get("value") for each in container["env"]}
    variables |= {"BAYESTREAM_URL": server.url, "BAYESTREAM_TOKEN": TOKEN}
    (job,) = yaml.safe_load((ROOT / "deploy/prometheus.yml").read_text())["scrape_configs"]
    (target,) = job["static_configs"][0]["targets"]
    with (
        WebServer(*container["args"], "--host", "127.0.0.1", **variables) as web,
        httpx.Client(base_url=web.address, trust_env=False) as http,
    ):
        assert http.get(container["readinessProbe"]["httpGet"]["path"]).is_success
        headers = {"Host": target, "Authorization": f"Bearer {TOKEN}"}
        assert http.get("/metrics", headers=headers).is_success
