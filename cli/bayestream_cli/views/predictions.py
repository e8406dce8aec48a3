"""A prediction, and its explanation."""

from typing import Any

from bayestream_cli.output import console, percent, say, shorten, shown, styled, table

_REASONS = {
    "not_ready": "the model needs examples of two labels",
    "no_known_words": "the model knows none of these words",
    "low_confidence": "under the minimum confidence",
}
_MOST_FEATURES = 30


def show_prediction(answer: dict[str, Any], subject: str) -> None:
    """One line: the label, its confidence, what it is about, and the runners-up or the reason."""
    ranked = [f"{name} {percent(share)}" for name, share in answer["probabilities"].items()]
    if reason := answer.get("reason"):
        cause = answer.get("error") or _REASONS.get(reason, "declined")
        remark = ", ".join([f"{reason}: {cause}", *ranked])
    else:
        remark = ", ".join(ranked if "labels" in answer else ranked[1:])
    label = "(declined)" if reason else shown(answer.get("labels", answer["label"]))
    columns = [label, percent(answer["confidence"]), shorten(subject)]
    if remark:
        columns.append(f"({remark})")
    say(*columns)


def show_explanation(answer: dict[str, Any]) -> None:
    scores, evidence = answer["scores"], answer["evidence"]
    if not scores:
        return
    is_classic = any("likelihood" in item for item in evidence)
    room = (console().width - 25) // (30 if is_classic else 20)
    labels = sorted(scores, key=scores.__getitem__, reverse=True)[: min(max(room, 2), 5)]

    has_sets = "labels" in answer

    def lead(values: dict[str, float]) -> float:
        """With sets each label stands alone, and this is for the one that it bears on most."""
        if has_sets:
            return max((values[label] for label in labels), key=abs)
        return values[labels[0]] - values[labels[1]]

    def row(name: str, values: dict[str, float], item: dict[str, Any] | None = None) -> list[Any]:
        cells: list[Any] = [name]
        for label in labels:
            cells.append(f"{item['count'][label]:,}" if item and item["type"] != "meaning" else "")
            if is_classic:
                cells.append(f"{item['likelihood'][label]:.2e}" if item else "")
            cells.append(f"{values[label]:.3f}")
        if has_sets:
            return cells
        return [*cells, styled(f"{lead(values):+.3f}", "green" if lead(values) >= 0 else "red")]

    strongest = sorted(evidence, key=lambda item: -abs(lead(item["contribution"])))
    shown, rest = strongest[:_MOST_FEATURES], strongest[_MOST_FEATURES:]
    rows = [row("(prior)", answer["prior"])]
    for item in sorted(shown, key=lambda item: -lead(item["contribution"])):
        times = f" ×{item['times']}" if item["times"] > 1 else ""
        part = f" ({item['part']})" if item["part"] != "own" else ""
        rows.append(row(shorten(item["feature"], 30) + times + part, item["contribution"], item))
    if rest:
        sums = {label: sum(item["contribution"][label] for item in rest) for label in labels}
        rows.append(row(f"({len(rest)} more)", sums))
    rows.append(row("(score)", scores))

    parts = ("count>", "likelihood>", "log>") if is_classic else ("count>", "adds>")
    headings = [f"{shorten(label, 20)} {part}" for label in labels for part in parts]
    if has_sets:
        title = "For (+) and against (-) each label. A score of 0 is even odds"
        console().print(table(title, ["evidence", *headings], rows))
        return
    title = f"For (+) and against (-) {labels[0]}, beside {labels[1]}"
    console().print(table(title, ["evidence", *headings, "lead>"], rows))
    for item in evidence:
        if item["type"] == "meaning":
            say(
                f"<meaning>: what the whole text means gives {lead(item['contribution']):+.3f} of "
                f"the lead of {lead(scores):+.3f}"
            )
    if any(item["type"] == "corrected" for item in evidence):
        say(f"<corrected>: this very text was corrected, or newly taught, as {labels[0]}")
