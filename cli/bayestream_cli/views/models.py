"""The list of models. It is plain text, since a rich table of thousands takes many seconds."""

from collections.abc import Iterator, Sequence

from bayestream.results import Estimate, ListedModel
from bayestream_cli.output import percent
from bayestream_cli.views.headline import ago

_HEADINGS = ("model", "kind", "labels", "documents", "waiting", "dead", "accuracy", "problems")
_NUMBERS = {"labels", "documents", "waiting", "dead"}


def _accuracy(estimate: Estimate | None) -> str:
    if not estimate or estimate["accuracy"] is None:
        return "-"
    figure = percent(estimate["accuracy"])
    if estimate["basis"] == "corrections":
        figure = f"at most {figure}"
    elif estimate["basis"] == "chosen":
        figure += " of chosen labels"
    elif estimate["is_seeded"]:
        figure += " of seeded rows"
    return f"{figure}, {ago(estimate['time'])}" if estimate["time"] else figure


def _row(model: ListedModel) -> Sequence[str]:
    queue, is_readable = model["queue"], bool(model["kind"])
    return [
        model["model"],
        model["kind"] or "-",
        f"{model['labels']:,}" if is_readable else "-",
        f"{model['documents']:,}" if is_readable else "-",
        f"{queue['backlog'] + queue['pending']:,}" if queue else "-",
        f"{queue['dead_letters']:,}" if queue else "-",
        _accuracy(model["estimate"]),
        ", ".join(dict.fromkeys(each["code"] for each in model["problems"])),
    ]


def model_lines(models: Sequence[ListedModel]) -> Iterator[str]:
    rows = [_HEADINGS, *map(_row, models)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.rjust(width) if heading in _NUMBERS else cell.ljust(width)
            for heading, cell, width in zip(_HEADINGS, row, widths, strict=True)
        )
        yield "  ".join(cells).rstrip()
    if troubled := next((each["model"] for each in models if each["problems"]), None):
        yield f"\n`bayestream status -m {troubled}` explains a model's problems."
