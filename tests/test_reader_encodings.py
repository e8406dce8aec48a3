"""Byte-order marks and NULs in text files. The texts are made up and model-labelled."""

import gzip
import io
import json
import subprocess

import pytest

from bayestream import InvalidInput
from bayestream.files import decoded_lines
from tests.reading import ROWS, read, table, write
from tests.support.models import SPAM_AND_HAM, teach
from tests.support.streams import COMMAND, clean_environment


def marked(text, encoding="utf-16-le"):
    return ("\ufeff" + text.replace("\n", "\r\n")).encode(encoding)


def formats(rows):
    objects = [{"text": text, "label": label} for text, label in rows]
    return {
        "excel.txt": table(rows, delimiter="\t"),
        "table.csv": table(rows),
        "declared.csv": "sep=;\n" + table(rows, delimiter=";"),
        "lines.jsonl": "\n".join(json.dumps(each, ensure_ascii=False) for each in objects),
        "array": json.dumps(objects, indent=2),
        "fasttext": "".join(f"__label__{label} {text}\n" for text, label in rows),
    }


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("name", formats([]))
def test_a_mark_names_the_encoding(tmp_path, name, encoding):
    rows = [*ROWS[:2], ("上海 💳 привет", "ham"), *ROWS[3:]]
    content = marked(formats(rows)[name], encoding)
    assert read(tmp_path / name, content) == rows
    assert read(tmp_path / f"{name}.gz", gzip.compress(content)) == rows


def test_each_file_of_a_folder_has_its_own_mark(tmp_path):
    write(tmp_path / "set" / "ham" / "1.txt", marked("café at noon"))
    write(tmp_path / "set" / "spam" / "1.txt", "win €5")
    assert read(tmp_path / "set") == [("café at noon", "ham"), ("win €5", "spam")]


def test_a_marked_table_on_standard_input(cli):
    (report,) = cli.lines("seed", "-", input=marked(table(SPAM_AND_HAM)))
    assert report["labels"] == {"spam": 2, "ham": 2}


def test_marked_lines_through_a_pipe(server, models):
    teach(models(), SPAM_AND_HAM)
    done = subprocess.run(
        [*COMMAND, "predict", "--json", "--url", server.url],
        input=marked("win cash\nlunch at noon\n"),
        env=clean_environment(),
        capture_output=True,
    )
    assert [json.loads(line)["label"] for line in done.stdout.splitlines()] == ["spam", "ham"]


def test_marked_lines_of_a_stream_in_memory():
    stream = io.BytesIO(marked("one\ntwo", "utf-16-be"))
    assert list(decoded_lines(stream, "it", "utf-8")) == ["one\n", "two"]


def test_a_marked_file_of_another_format_is_refused_by_name(tmp_path):
    with pytest.raises(InvalidInput, match="is XML"):
        read(tmp_path / "export", marked('<?xml version="1.0"?>\n<rows/>'))


def test_damage_in_a_marked_file_is_named_by_its_line(tmp_path):
    with pytest.raises(InvalidInput, match="line 3 is not utf-16 text"):
        read(tmp_path / "f.csv", marked("text,label\nwin,spam\nlunch,ham")[:-1])


def test_an_encoding_that_is_asked_for_overrules_a_mark(tmp_path):
    content = b"\xef\xbb\xbfn,text,label\n1,caf\xe9,ham\n"
    assert read(tmp_path / "f.csv", content, encoding="cp1252") == [("café", "ham")]


@pytest.mark.parametrize("name", formats([]))
def test_a_stray_nul_is_a_space(tmp_path, name):
    rows = [("make install stops here", "technical"), *ROWS[:2]]
    content = formats(rows)[name].replace(" stops", "\0stops").replace("technical", "technical\0")
    assert read(tmp_path / name, content) == rows


def test_a_stray_nul_does_not_make_a_text_binary(tmp_path):
    write(tmp_path / "set" / "ham" / "1.txt", "ORCID login fails\0again")
    write(tmp_path / "set" / "spam" / "1.txt", "win cash")
    assert read(tmp_path / "set")[0] == ("ORCID login fails again", "ham")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["hi", "привет мир", "मेरा पैसा वापस करो", "请退款\n谢谢"])
def test_utf_16_with_no_mark_is_noticed_in_any_script(tmp_path, text, encoding):
    with pytest.raises(InvalidInput, match="--encoding"):
        read(tmp_path / "f.txt", text.encode(encoding), label="ham")


@pytest.mark.parametrize(
    ("saved_as", "named", "text"),
    [
        ("cp1252", "latin-1", "it’s €5 at the café"),
        ("cp1252", "ISO-8859-1", "“quoted” – Œuvre"),
        ("cp1254", "iso-8859-9", "İade’si €5"),
        ("cp874", "tis-620", "คืนเงิน…"),
        ("latin-1", "latin-1", "café \x81 ÿ"),
        ("iso-8859-15", "iso-8859-15", "€5 at the café"),
    ],
)
def test_an_iso_name_loses_none_of_the_signs_of_windows(
    cli, models, tmp_path, saved_as, named, text
):
    path = write(tmp_path / "f.csv", table([(text, "ham")]).encode(saved_as))
    cli("seed", path, "--encoding", named)
    assert [each["text"] for each in models().examples()] == [text]


@pytest.mark.parametrize(("saved_as", "named"), [("cp1252", "iso-8859-15"), ("cp1250", "latin2")])
def test_an_iso_encoding_that_would_lose_them_is_refused(tmp_path, saved_as, named):
    with pytest.raises(InvalidInput, match=f"line 2 is not {named} text"):
        read(tmp_path / "f.csv", "text,label\nit’s €5,ham\n".encode(saved_as), encoding=named)
