"""Plain text whose lines the sender's program has wrapped, as RFC 3676 describes it."""

_SIGNATURE_MARK = "-- "


def unwrapped(text: str, deletes_space: bool) -> str:
    """A line that ends in a space goes on in the next, if that is quoted as deeply."""
    lines: list[list[str]] = []
    open_depth = None
    for line in text.split("\n"):
        unquoted = line.lstrip(">")
        depth = len(line) - len(unquoted)
        content = unquoted.removeprefix(" ")
        if depth != open_depth or content == _SIGNATURE_MARK:
            lines.append([line.removesuffix(content)])
        goes_on = content.endswith(" ") and content != _SIGNATURE_MARK
        lines[-1].append(content[:-1] if goes_on and deletes_space else content)
        open_depth = depth if goes_on else None
    return "\n".join(map("".join, lines))
