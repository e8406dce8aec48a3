"""Mail, through the commands and the stream."""

import orjson
import pytest

from tests.reading import mail, mbox, write
from tests.support.models import documents, drain
from tests.support.streams import dead_letters, predictions, xadd

SPAM = [mail("claim your cash at http://prize.example/x", "You won"), mail("cheap pills", "Won")]
HAM = [mail("lunch at noon", "Plans"), mail("the minutes\nof the meeting", "Notes")]
NEW = mail("cash\nand pills", "You won again")


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "mail" / "spam.mbox", mbox(*SPAM))
    for number, each in enumerate(HAM):
        write(tmp_path / "mail" / "ham" / "cur" / f"{number}:2,S", each)
    (tmp_path / "mail" / "ham" / "new").mkdir()
    return tmp_path / "mail"


def test_every_way_reads_a_mail_alike(folder, model, cli, server, client, tmp_path):
    assert cli.json("seed", folder)["labels"] == {"spam": 2, "ham": 2}
    assert cli.json("evaluate", folder)["accuracy"] == 1
    file = write(tmp_path / "new.eml", NEW)
    (wanted,) = cli.lines("predict", "--file", file)
    assert wanted["label"] == "spam"
    cli("send", "--file", file)
    xadd(client, [{"raw_mail": NEW}, {"data": orjson.dumps({"raw_mail": NEW})}])
    model.send(fields={"raw_mail": NEW.encode()}, meta={"inbox": 7})
    drain(server.url)
    assert predictions(client)[-1]["meta"] == {"inbox": 7}
    found = [*predictions(client), model.explain(fields={"raw_mail": NEW.encode()})]
    found += cli.lines("predict", "--file", "-", "--explain", input=NEW)
    assert [each["probabilities"] for each in found] == [pytest.approx(wanted["probabilities"])] * 6


def test_the_same_mail_counts_once_however_it_comes(folder, model, cli, server, client, tmp_path):
    cli("seed", folder)
    file = write(tmp_path / "copy.eml", SPAM[0].replace("\n", "\r\n"))
    assert cli.json("seed", file, "--label", "spam")["learned"] == 0
    cli("send", "--file", file, "--label", "spam")
    xadd(client, [{"raw_mail": SPAM[0], "label": "spam"}])
    for raw in (SPAM[0], SPAM[0].encode()):
        model.send(fields={"raw_mail": raw}, label="spam")
        model.learn(fields={"raw_mail": raw}, label="spam")
    drain(server.url)
    assert not dead_letters(client)
    assert documents(model) == {"spam": 2, "ham": 2}


def test_a_grown_mailbox_undoes_no_correction(folder, model, cli):
    cli("seed", folder)
    relabelled, forgotten = (each["id"] for each in model.examples(label="spam"))
    cli("label", relabelled, "ham")
    cli("forget", forgotten)
    write(folder / "spam.mbox", mbox(NEW, *SPAM))
    report = cli.json("seed", folder)
    assert (report["learned"], report["already_seeded"], report["warnings"]) == (1, 4, [])
    assert documents(model) == {"spam": 1, "ham": 3}


def test_a_mail_that_was_labelled_late_is_not_seeded_again(folder, model, cli, server):
    sent = model.send(fields={"raw_mail": SPAM[0].encode()})
    model.send(id=sent.id, label="spam")
    drain(server.url)
    assert cli.json("seed", folder)["learned"] == 3


def test_a_declared_attribute_joins_a_raw_mail_and_erase_finds_it(models, server, client):
    model = models(attributes=["account"])
    xadd(client, [{"raw_mail": SPAM[0], "account": "work", "label": "spam"}])
    model.send(fields={"raw_mail": HAM[0].encode(), "account": "work"}, label="ham")
    drain(server.url)
    parts = [(each["attributes"]["account"], each["fields"]) for each in model.examples()]
    assert parts == [(["work"], {"subject": "You won"}), (["work"], {"subject": "Plans"})]
    model.send(fields={"raw_mail": NEW.encode()})
    model.send(fields={"raw_mail": b"Content-Transfer-Encoding: base64\n\nYW5kIHBpbGxz"})
    assert model.erase(containing="and pills")["entries"]["in"] == 2


def test_exported_mails_keep_their_parts(folder, model, cli, models, tmp_path):
    cli("seed", folder)
    cli("seed", write(tmp_path / "out", cli("examples", "--json").stdout), "-m", "copy")
    first, second = (
        {each["id"]: (each["fields"], each["attributes"]) for each in source.examples()}
        for source in (model, models("copy"))
    )
    assert first == second


def test_an_empty_mail_is_a_dead_letter(server, client):
    xadd(client, [{"raw_mail": " "}])
    drain(server.url)
    assert b"the mail is empty" in dead_letters(client)[0][b"reason"]
