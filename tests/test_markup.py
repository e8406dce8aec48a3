"""Plain text stays text, and HTML gives what a person sees in it."""

import random

import pytest
from xxhash import xxh3_64_hexdigest

from bayestream.files.mail import read_mail
from bayestream.text.parts import shown_text, split_parts
from bayestream.text.parts.markup import read_html
from tests.support.mails import raw_mail


@pytest.mark.parametrize(
    "text",
    [
        "It says <b>error</b> whenever total <limit and I was charged twice",
        "The page shows a `<script>` tag and <b>bold</b> text.\n\nI was charged twice",
        "It fails.\n<details>\n<summary>Log</summary>\nline one\nline two\n</details>",
        "<details>\nline one\nline two\n</details>",
        "<!-- Describe the bug -->\nIt fails.\nEvery time.\n<details><p>log</p></details>",
        "<error><code>402</code></error>",
        "The mail shows <p>Hello</p> in place of my name",
        "My template is:\n<div>{{ name }}</div>\nWhy is it empty?",
        "what does <br> or <p> mean",
        "<div> tags are stripped from my <template>\nWhy?",
        "<h3>The bug</h3>\n```\n<p>one</p>\n```",
    ],
)
def test_plain_text_stays_as_it_is(text):
    assert shown_text(text) == text


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        ("<p>total <limit and I paid twice</p>", "total <limit and I paid twice"),
        ("<p>total <limit and fee >0</p>", "total <limit and fee >0"),
        ("<p>a <script> tag, and more</p>", "a <script> tag, and more"),
        ("<p>a <!-- mark, and more</p>", "a <!-- mark, and more"),
        ('<p>a <a href="x>link, and more</p>', "a link, and more"),
        ("<p>one<!-->two<!--->three<!-- not this --></p>", "onetwothree"),
        ("<html><title>Offer</title><p>shown</p></html>", "shown"),
        ('<div style="display: none"><div>not</div> this</div><p>shown</p>', "shown"),
        ('<div style="display:none">never<br>closed', "never\nclosed"),
        ("<p>if (a &lt; b) &amp;lt;</p><script>if (a<b) x()</script>", "if (a < b) &lt;"),
        (
            "Caution.\nExternal.\n<html><style>p{}</style><p>hi</p></html>",
            "Caution.\nExternal.\n\nhi",
        ),
        ("<!--[if mso]>\n<x>1</x>\n<x>2</x><![endif]--><div>hi</div>", "hi"),
        ("twice<div>Jo</div>\nSent from\nmy phone", "twice\nJo\nSent from\nmy phone"),
        ('See <a href="https://example.org">this</a> now', "See this now"),
        ('<p align="center"></p>\n## Bug\nList<String> fails', "## Bug\nList<String> fails"),
        ('<p>a <span hidden>b</span><a href title="display:none">c</a></p>', "a c"),
        ("Hello<br>my card", "Hello\nmy card"),
        ('Hello<div dir="auto">my card</div>', "Hello\nmy card"),
        ('<span style="color:red">my card</span>', "my card"),
    ],
)
def test_html_gives_what_it_shows(markup, shown):
    assert shown_text(markup) == shown


@pytest.mark.parametrize(
    ("opening", "kind"),
    [
        ('<blockquote style="margin:0 0 0 40px;border:none">', "own"),
        ("<blockquote>", "own"),
        ('<blockquote type="cite">', "quoted"),
        ('<blockquote class="gmail_quote">', "quoted"),
    ],
)
def test_a_blockquote_may_only_indent(opening, kind):
    assert split_parts(f"<p>It is late.</p>{opening}my parcel</blockquote>")[-1].kind == kind


@pytest.mark.parametrize(
    "pasted", ["<div style='display:none'>lost</div><p>a & b</p>", "It shows <script>lost</script>"]
)
def test_markup_that_a_mail_shows_is_not_read_again(pasted):
    escaped = pasted.replace("&", "&amp;").replace("<", "&lt;")
    mail = read_mail(raw_mail("text/html", f"<p>{escaped}</p>".encode(), b"Hi"))
    assert shown_text(mail.document.text) == pasted


def test_a_page_of_only_a_title_and_an_image_does_not_beat_the_plain_part():
    raw = (
        b'Subject: Hi\nContent-Type: multipart/alternative; boundary="b"\n\n'
        b"--b\nContent-Type: text/plain\n\nrefund me\n"
        b"--b\nContent-Type: text/html\n\n<title>Untitled</title><img src=a.gif>\n--b--\n"
    )
    assert read_mail(raw).document.text == "refund me"


def test_what_html_shows_has_not_moved():
    """An example notes its passages as places in that text, so forgetting needs the same one."""
    pieces = [
        *("<p>", "</p>", "<br>", "<b>", "</b>", "<pre>", "</pre>", "<title>", "</title>", "<!--"),
        *("<blockquote>", "<blockquote type=cite>", "</blockquote>", "<img alt='a b'>", "-->"),
        *("<div style='display:none'>", "<div id=signature>", "</div>", "<x y>", "<script>"),
        *("</script>", "word", "said:", " ", "\n", "&amp;", "&#233;", "<", ">"),
    ]
    draw = random.Random(0).random  # The only method whose numbers Python keeps stable.
    pages = ["".join(pieces[int(draw() * len(pieces))] for _ in range(20)) for _ in range(500)]
    shown = "\0".join(read_html(page).text for page in pages)
    assert xxh3_64_hexdigest(shown.encode()) == "9f062eac0c5bd5d5"
