"""What a model reads: a text, with any named fields and attributes."""

import msgspec

Parts = tuple[tuple[str, str], ...]  # names and values


class Document(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """A field is more text. An attribute's whole value is one feature, and its name may repeat."""

    text: str = ""
    fields: Parts = ()
    attributes: Parts = ()

    @property
    def size(self) -> int:
        if not (self.fields or self.attributes):
            return len(self.text)
        return sum(map(len, self.values()))

    def values(self) -> list[str]:
        return [self.text, *(value for _, value in self.fields + self.attributes)]
