"""A mail keeps the id that release 0.3.0 gave it, however it is read today."""

from pathlib import Path

from bayestream import open_model
from tests.reading import write
from tests.support.mails import MISREAD_BY_FORMAT_3, OTHERS, raw_mail
from tests.support.release import FORMAT_3, as_released

# The id of a mail with no subject depends on whether its body is blank.
NEARLY_BLANK = [
    raw_mail("text/html", b"<meta charset=cp1252>\xa0", b""),
    raw_mail("text/html", b"<title>Offer</title><img src=a.gif>", b""),
    raw_mail("text/html", b'<p style="display:none">Offer</p>', b""),
    raw_mail("text/html", b"<!-->Offer", b""),
    raw_mail("text/html", b"<p>&lt;br&gt;</p>", b""),
    raw_mail("text/plain; charset=utf-16", "\ufeff\n".encode("utf-16-be"), b""),
    raw_mail("text/plain; charset=cp1252 (Western)", b"\xa0", b""),
    raw_mail("text/plain; charset=cp1252", b"", b"\xa0"),
    raw_mail("text/plain", b"", b"=?x-sjis?B?gUA=?="),
    raw_mail("image/gif", b"GIF89a", b""),
]
MAILS = [each.raw for each in (MISREAD_BY_FORMAT_3 | OTHERS).values()] + NEARLY_BLANK


def ids_of(model, folder):
    return [row.id for row in model.read(folder, labels="unused")]


def labels_of(model):
    return {each["id"]: each["label"] for each in model.examples()}


def seed_and_mend(url, folder):
    with open_model(url=url) as model:
        model.seed(Path(folder), label="ham")
        ids = ids_of(model, folder)
        model.label(ids[0], "spam", by="ann")
        model.forget(ids[1])
        model.erase([ids[2]])
        return ids, labels_of(model)


def test_seeding_again_counts_nothing_twice_and_overrules_nobody(server, models, tmp_path):
    folder, model = tmp_path / "inbox", models()
    for number, raw in enumerate(MAILS):
        write(folder / f"{number:02}.eml", b"Message-ID: <%d@example.org>\n" % number + raw)
    ids, labels = as_released(seed_and_mend, server.url, str(folder), release=FORMAT_3)
    assert len(set(ids)) == len(MAILS)
    assert ids_of(model, folder) == ids
    assert "\ufffd" in model.message(ids[3])["text"]

    assert model.seed(folder, label="ham")["new"] == 0
    assert labels_of(model) == labels
    assert model.status()["documents"] == len(labels)
    assert model.message(ids[3])["text"] == "верните деньги"
    assert not model.check()
