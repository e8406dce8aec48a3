"""The text that version 3 of the word rules saw in HTML. NEVER CHANGE WHAT THIS YIELDS."""

import html
import re

# Any other tag, even a made-up one, may stand in the middle of a word.
_BREAKS = (
    "address|article|aside|blockquote|body|br|button|caption|center|dd|details|div|dl|dt|fieldset"
    "|figcaption|figure|footer|form|h1|h2|h3|h4|h5|h6|head|header|hr|html|li|main|nav|ol|option|p|pre"
    "|section|select|summary|table|td|textarea|th|title|tr|ul"
)
_INLINE = "a|b|code|em|font|i|img|o:p|script|small|span|strong|style|u"
_IS_BREAK = frozenset(_BREAKS.split("|"))
_PARAGRAPHS = frozenset(("p", "blockquote", "table", "h1", "h2", "h3", "footer"))
_FLAGS = re.ASCII | re.IGNORECASE | re.DOTALL
_KNOWN_TAG = re.compile(rf"<(/?)({_BREAKS}|{_INLINE}|!doctype)(?:[\s/][^<>]*+)?>", _FLAGS)
_HAS_BREAK = re.compile(rf"</?(?:{_BREAKS})[\s/>]", _FLAGS)
# Each alternative may end with the text, so none fails after a long search.
_MARKUP = re.compile(
    r"<(?:!--.*?(?:-->|\Z)"
    r"|(script|style|template)[\s/>].*?(?:</\1\s*+>|\Z)"
    r"""|(/?)([a-z][a-z0-9:_-]*+)(?=[\s/>])((?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?)*+)(?:>|\Z)"""
    r"|[!?][^>]*+(?:>|\Z))",
    _FLAGS,
)
_ATTRIBUTE = re.compile(
    r"""(?<![\w-])(href|src|action|alt)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"']++))""", _FLAGS
)
_LONG_NUMBER = re.compile(r"(?<=&#)0*+(?=[0-9])|(?<=&#[0-9]{8})[0-9]++")
_SIGNATURE = re.compile(r"""(?:class|id)=["']?[\w -]{0,40}signature""", _FLAGS)


def is_html(text: str) -> bool:
    """A sentence may speak of one tag, or of several that it never closes."""
    tags = _KNOWN_TAG.finditer(text)
    if not (first := next(tags, None)):
        return False
    is_inline = first[2].lower() in _INLINE.split("|")
    opens_the_text = not (is_inline or text[: first.start()].strip())
    return opens_the_text or any(tag[1] or tag[2].lower() == "br" for tag in tags)


def _unescaped(text: str) -> str:
    return html.unescape(_LONG_NUMBER.sub("", text)) if "&" in text else text


class _Writer:
    def __init__(self, keeps_lines: bool) -> None:
        self.lines: list[str] = []
        self._line: list[str] = []
        self._quotes, self._preformatted = 0, int(keeps_lines)

    def write(self, text: str) -> None:
        *whole, last = _unescaped(text).split("\n") if self._preformatted else [_unescaped(text)]
        for line in whole:
            self._line.append(line)
            self.end_line(is_forced=True)
        self._line.append(last)

    def end_line(self, is_forced: bool = False) -> None:
        line, self._line = " ".join("".join(self._line).split()), []
        if line:
            self.lines.append("> " * bool(self._quotes) + line)
        elif is_forced and self.lines and self.lines[-1]:
            self.lines.append("")

    def tag(self, name: str, is_end: bool, attributes: str) -> None:
        if name in _IS_BREAK:
            self.end_line(is_forced=name == "br")
            self.end_line(is_forced=name in _PARAGRAPHS)
        step = -1 if is_end else 1
        if name == "blockquote":
            self._quotes = max(self._quotes + step, 0)
        elif name == "pre":
            self._preformatted = max(self._preformatted + step, 0)
        if "=" not in attributes:
            return
        if name == "div" and _SIGNATURE.search(attributes):
            self.write("--")
            self.end_line()
        for attribute, *values in _ATTRIBUTE.findall(attributes):
            if attribute.lower() == "alt" and name == "img":
                self.write(f" {''.join(values)} ")


def read_html(markup: str) -> str:
    """A plain text with a few inline tags keeps its own lines."""
    writer, start = _Writer(not _HAS_BREAK.search(markup)), 0
    for found in _MARKUP.finditer(markup):
        if found.start() > start:
            writer.write(markup[start : found.start()])
        start = found.end()
        if found[3]:
            writer.tag(found[3].lower(), bool(found[2]), found[4])
    writer.write(markup[start:])
    writer.end_line()
    return "\n".join(writer.lines).strip()
