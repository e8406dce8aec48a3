"""An erase, or a discard of all, takes nothing that its preview did not show."""

import pytest

from bayestream import InvalidInput, Stale
from tests.support.models import SPAM_AND_HAM, drain, teach
from tests.support.streams import key, predictions, xadd
from tests.test_erase import MARKER, traces_in


@pytest.fixture
def model(models):
    model = models()
    teach(model, [*SPAM_AND_HAM, (f"from {MARKER}", "ham")])
    return model


@pytest.fixture
def while_asking(monkeypatch):
    """Has something happen before the user says yes."""

    def arrange(event):
        def agree(*_, **__):
            event()
            return True

        monkeypatch.setattr("typer.confirm", agree)

    return arrange


def ids_of(model):
    return {each["id"] for each in model.examples()}


def test_the_command_takes_nothing_if_more_arrived(model, cli, while_asking):
    while_asking(lambda: model.learn(text=f"another {MARKER}", label="ham", id="later"))
    assert "nothing was erased" in cli("erase", "--containing", MARKER, code=2).stderr
    assert {"e4", "later"} <= ids_of(model)
    assert not model.status()["warnings"]


def test_the_command_takes_no_new_text_of_a_shown_id(model, cli, client, while_asking):
    while_asking(lambda: xadd(client, [{"id": "e4", "text": "someone else's ticket"}]))
    cli("erase", "e4", code=2)
    assert client.xlen(key("in")) == 1


def test_an_empty_preview_takes_nothing_unasked(model, cli, client, monkeypatch):
    erase = type(model).erase

    def then_one_arrives(*arguments, **options):
        report = erase(*arguments, **options)
        xadd(client, [{"text": "from nobody yet"}])
        return report

    monkeypatch.setattr(type(model), "erase", then_one_arrives)
    cli("erase", "--containing", "nobody yet", code=2)
    assert client.xlen(key("in")) == 1


@pytest.mark.parametrize("keep_text", [True, False])
def test_shown_messages_may_move_on_among_others(model, server, client, keep_text):
    model.erase(["e4"])
    model.configure(keep_text=keep_text)
    mail = f"Message-ID: <1@example.com>\nSubject: hello\n\nfrom {MARKER}"
    shown = [
        {"text": f"{MARKER} asks", "meta": "the same person"},
        {"text": f" {MARKER} asks " * 9000, "id": "asked", "subject": "hello"},
        {"text": f"{MARKER} teaches", "label": "ham"},
        {"raw_mail": mail, "label": "ham"},
        {"text": MARKER, "op": "what", "id": "refused"},
    ]
    xadd(client, shown)
    plan = model.erase(containing=MARKER, dry_run=True)
    xadd(client, [{"text": "lunch", "id": "other"}, {"id": "asked", "label": "ham"}])
    drain(server.url)
    xadd(client, [{"text": "more lunch"}])
    erased = model.erase(containing=MARKER, version=plan["version"])["ids"]
    assert [each["id"] for each in predictions(client)] == ["other"]
    assert client.xlen(key("in")) == 1
    if keep_text:
        assert erased == plan["ids"]
        assert not traces_in(client)


def test_shown_messages_may_be_trimmed(model, client):
    _, left_out = xadd(client, [{"text": MARKER}, {"text": MARKER}])
    what = {"containing": MARKER, "without": [left_out]}
    version = model.erase(**what, dry_run=True)["version"]
    client.xtrim(key("in"), 0, approximate=False)
    assert model.erase(**what, version=version)["ids"] == ["e4"]


def test_a_version_allows_less_but_never_more(model):
    every = model.erase(containing="cash", dry_run=True)["version"]
    one = model.erase(containing="cash", without=["e0"], dry_run=True)["version"]
    for containing, version in [("cash", one), ("win cash", every), ("cash", ""), ("cash", "x")]:
        with pytest.raises(Stale):
            model.erase(containing=containing, version=version)
    with pytest.raises(InvalidInput, match="version"):
        model.erase(containing="cash", version=1)
    assert model.erase(containing="cash", without=["e2"], version=every)["ids"] == ["e0"]


def test_discarding_all_leaves_later_letters(model, server, client, cli, while_asking):
    model.configure(max_dead=3)

    def refuse(*names):
        xadd(client, [{"op": name} for name in names])
        drain(server.url)

    refuse("a", "b", "c")
    while_asking(lambda: refuse("later"))  # It pushes out one that was counted.
    assert cli.json("dead", "discard")["discarded"] == 2
    assert [each["fields"] for each in model.dead_letters()] == [{"op": "later"}]
    with pytest.raises(InvalidInput, match="until"):
        model.discard(until="yesterday")
