"""Whether a text is HTML, the text that a person sees in it, and where its links lead.

What `read_html` yields is part of the storage format, since an example notes its passages as
places in that text. So it uses no parser of another package. `is_html` may change freely.
"""

import html
import re
from collections import defaultdict
from typing import NamedTuple

# Any other tag, even a made-up one, may stand in the middle of a word.
_BREAKS = frozenset(
    """
    address article aside blockquote body br button caption center dd details div dl dt fieldset
    figcaption figure footer form h1 h2 h3 h4 h5 h6 head header hr html li main nav ol option p pre
    section select summary table td textarea th title tr ul
    """.split()  # noqa: SIM905
)
_INLINE = frozenset("a b code em font i img input small span strong u".split())  # noqa: SIM905
# Outside every other element that breaks lines, a text is as someone typed it.
_NO_LAYOUT = frozenset(("br", "hr", "details", "summary"))
_PARAGRAPHS = frozenset(("p", "blockquote", "table", "h1", "h2", "h3", "footer"))
_FLAGS = re.ASCII | re.IGNORECASE | re.DOTALL

# No tag holds a `<`, so a failed match ends at the next one, and the time is linear.
_MARKUP = re.compile(
    r"<(?:(!--)"
    r"""|(/?)([a-z][a-z0-9:_-]*+)(?=[\s/>])((?:[^<>=]++|=\s*+(?:"[^"<]*+"|'[^'<]*+')?)*+)>"""
    r"|[!?][^<>]*+>)",
    _FLAGS,
)
_END_OF_COMMENT = re.compile("-->")
_END_OF_UNSHOWN = {
    name: re.compile(rf"</{name}\s*+>", _FLAGS) for name in ("script", "style", "template", "title")
}
_ATTRIBUTE = re.compile(
    r"""(?<![\w-])(href|src|action|alt)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"']++))""", _FLAGS
)
_LONG_NUMBER = re.compile(r"(?<=&#)0*+(?=[0-9])|(?<=&#[0-9]{8})[0-9]++")
_SIGNATURE = re.compile(r"""(?:class|id)=["']?[\w -]{0,40}signature""", _FLAGS)
_HIDDEN = re.compile(
    r"""(?<![\w-])style\s*+=\s*+["']?[^"'<>]{0,1000}?(?<![\w-])display\s*+:\s*+none""", _FLAGS
)
_CITES = re.compile(r"cite|quote|border-left", _FLAGS)

# The tags with which programs lay a message out. People paste many others, such as `<details>`.
_LAYOUT = (
    "!doctype|html|head|body|meta|style|div|p|br|table|tr|td|ul|ol|li|h[1-6]|blockquote|center"
)
_LAYOUT_TAG = re.compile(rf"<(/?)({_LAYOUT})(?:[\s/][^<>]*+)?>", _FLAGS)
_WRAPPING_TAG = re.compile(r"<(?:b|em|i|img|pre|strong|u|article|section)(?:\s[^<>]*+)?>", _FLAGS)
_EDITORS_TAG = re.compile(r"""<(?:a|font|span)\s[^<>=]*+=["'][^<>]*+>""", _FLAGS)
_END_OF_A_PAGE = re.compile(r"</(?:body|html)\s*+>\Z", _FLAGS)


class Page(NamedTuple):
    text: str  # with a quotation's lines marked by `>`, and a signature by `--`, as in plain mail
    links: list[str]


class _Tag(NamedTuple):
    name: str
    is_end: bool
    attributes: str
    written: str


def _words_in(markup: str) -> str:
    return "".join(piece for piece in _pieces(markup) if isinstance(piece, str)).strip()


def is_html(text: str) -> bool:
    """Whether its tags lay it out. A plain text may speak of tags, or have some pasted in."""
    if "<" not in text:
        return False
    text = text.strip()
    if _END_OF_A_PAGE.search(text[-20:]):
        return True
    if "```" in text:  # Markdown
        return False
    if _EDITORS_TAG.search(text) and "</" in text and "`" not in text:
        return True
    if not (tags := list(_LAYOUT_TAG.finditer(text))):
        return text.endswith(">") and bool(_WRAPPING_TAG.match(text))
    breaks = [tag for tag in tags if tag[2].lower() == "br"]
    is_closed = any(tag[1] for tag in tags)
    before, after = _words_in(text[: tags[0].start()]), _words_in(text[tags[-1].end() :])
    if not before:
        return is_closed or bool(breaks) or tags[0][2].lower() in ("!doctype", "html")
    follows_a_word = bool(text[tags[0].start() - 1].strip(" \n`\"'>"))
    if "\n" in before and not follows_a_word:
        return False
    return (
        len(breaks) > 1
        or (is_closed and not after)
        or (follows_a_word and bool(is_closed or breaks))
    )


def _unescaped(text: str) -> str:
    return html.unescape(_LONG_NUMBER.sub("", text)) if "&" in text else text


def _is_known(tag: _Tag) -> bool:
    return tag.name in _BREAKS or tag.name in _INLINE


def _is_prose(tag: _Tag) -> bool:
    """As in `total <limit and fee >0`. A true tag may have a bare word or two, such as `nowrap`."""
    bare_words = 0 if "=" in tag.attributes else len(tag.attributes.strip("/").split())
    return bare_words > (2 if _is_known(tag) else 0)


def _pieces(markup: str) -> list[str | _Tag]:
    """Without comments, scripts and the like. Whatever is never closed is text."""
    pieces: list[str | _Tag] = []
    never_found: set[re.Pattern[str]] = set()
    taken = searched = 0
    while found := _MARKUP.search(markup, searched):
        searched = found.end()
        comment, slash, name, attributes = found.groups()
        tag = _Tag(name.lower(), bool(slash), attributes, found[0]) if name else None
        ending = _END_OF_COMMENT if comment else None
        if tag and not tag.is_end:
            ending = _END_OF_UNSHOWN.get(tag.name)
        if ending:
            # The dashes of `<!-->` both open and close it.
            end = None if ending in never_found else ending.search(markup, found.start() + 2)
            if not end:
                never_found.add(ending)
                continue
            searched = end.end()
            tag = None
        elif tag and _is_prose(tag):
            continue
        if found.start() > taken:
            pieces.append(markup[taken : found.start()])
        if tag:
            pieces.append(tag)
        taken = searched
    return [*pieces, markup[taken:]]


def _hidden_stretches(pieces: list[str | _Tag]) -> dict[int, int]:
    """The place at which each hidden element starts, and the one at which it ends."""
    stretches = {}
    open_at: defaultdict[str, list[tuple[int, _Tag]]] = defaultdict(list)
    for place, piece in enumerate(pieces):
        if isinstance(piece, str):
            continue
        if not piece.is_end:
            open_at[piece.name].append((place, piece))
        elif open_at[piece.name]:
            start, opening = open_at[piece.name].pop()
            if "hidden" in opening.attributes.split() or _HIDDEN.search(opening.attributes):
                stretches[start] = place
    return stretches


class _PlainTextWriter:
    def __init__(self, is_whole_page: bool) -> None:
        self.lines: list[str] = []
        self._line: list[str] = []
        self._preformatted = 0
        self._depth = int(is_whole_page)  # in elements that lay text out
        self._follows_a_break = False
        self._in_quotation = [False]  # outside every blockquote, and then in each that is open

    def write(self, text: str) -> None:
        if self._follows_a_break and not self._preformatted:
            text = text.lstrip(" \r").removeprefix("\n")
        self._follows_a_break = False
        keeps_lines = self._preformatted or not self._depth
        *whole, last = _unescaped(text).split("\n") if keeps_lines else [_unescaped(text)]
        for line in whole:
            self._line.append(line)
            self.end_line(is_forced=True)
        self._line.append(last)

    def end_line(self, is_forced: bool = False) -> None:
        line = " ".join("".join(self._line).split())
        self._line = []
        if line:
            self.lines.append(f"> {line}" if self._in_quotation[-1] else line)
        elif is_forced and self.lines and self.lines[-1]:
            self.lines.append("")

    def _blockquote(self, tag: _Tag) -> None:
        """Editors also use one just to indent."""
        if not tag.is_end:
            is_introduced = "".join(self.lines[-2:]).endswith((":", "："))
            is_quotation = is_introduced or bool(_CITES.search(tag.attributes))
            self._in_quotation.append(self._in_quotation[-1] or is_quotation)
        elif len(self._in_quotation) > 1:
            self._in_quotation.pop()

    def tag(self, tag: _Tag) -> None:
        if tag.name in _BREAKS:
            self.end_line(is_forced=tag.name == "br")
            self.end_line(is_forced=tag.name in _PARAGRAPHS)
            self._follows_a_break = True
            if tag.name not in _NO_LAYOUT:
                self._depth = max(self._depth + (-1 if tag.is_end else 1), 0)
        elif not (self._depth or _is_known(tag) or "=" in tag.attributes):
            self.write(tag.written)  # As in `List<String>`.
        if tag.name == "blockquote":
            self._blockquote(tag)
        elif tag.name == "pre":
            self._preformatted = max(self._preformatted + (-1 if tag.is_end else 1), 0)
        elif tag.name == "div" and _SIGNATURE.search(tag.attributes):
            self.write("--")
            self.end_line()
        elif tag.name == "img":
            for name, value in _attributes(tag):
                if name == "alt":
                    self.write(f" {value} ")


def _attributes(tag: _Tag) -> list[tuple[str, str]]:
    found = _ATTRIBUTE.findall(tag.attributes) if "=" in tag.attributes else []
    return [(name.lower(), "".join(values)) for name, *values in found]


def read_html(markup: str, is_whole_page: bool = False) -> Page:
    pieces = _pieces(markup)
    tags = [piece for piece in pieces if isinstance(piece, _Tag)]
    writer = _PlainTextWriter(is_whole_page)
    hidden = _hidden_stretches(pieces)
    hidden_until = -1
    for place, piece in enumerate(pieces):
        hidden_until = max(hidden_until, hidden.get(place, -1))
        if place <= hidden_until:
            continue
        if isinstance(piece, str):
            writer.write(piece)
        else:
            writer.tag(piece)
    writer.end_line()
    links = [_unescaped(value) for tag in tags for name, value in _attributes(tag) if name != "alt"]
    return Page("\n".join(writer.lines).strip(), links)


def safe_from_rereading(text: str) -> str:
    """For a text that HTML showed. If it looks like HTML itself, this is HTML that shows it."""
    return f"<pre>{html.escape(text, quote=False)}</pre>" if is_html(text) else text
