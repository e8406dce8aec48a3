"""What a model reads: a text, with any named fields and attributes."""

from typing import NamedTuple

import msgspec

from bayestream.text.tags import Named

Parts = tuple[tuple[str, str], ...]  # names and values


class Document(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """A field is more text. An attribute's whole value is one feature, and its name may repeat."""

    text: str = ""
    fields: Parts = ()
    attributes: Parts = ()

    @property
    def has_parts(self) -> bool:
        return bool(self.fields or self.attributes)

    @property
    def size(self) -> int:
        return sum(map(len, self.values())) if self.fields or self.attributes else len(self.text)

    @property
    def shown(self) -> str:
        """On one line of a report."""
        texts = [*(value for _, value in self.fields), self.text]
        return " | ".join(text for text in texts if text)

    def values(self) -> list[str]:
        return [self.text, *[value for _, value in self.fields + self.attributes]]


NO_DOCUMENT = Document()


class Labelled(NamedTuple):
    document: Document
    label: Named
    vector: bytes = b""  # the document's, tagged, if it was stored
    asked: int = 0  # as in its trace, if it is a kept example
    is_by_machine: bool = False


def attribute_lists(document: Document) -> dict[str, list[str]]:
    lists: dict[str, list[str]] = {}
    for name, value in document.attributes:
        lists.setdefault(name, []).append(value)
    return lists
