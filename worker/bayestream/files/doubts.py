"""Signs, once a file has been read, that it was not read as the user meant."""

import re
from collections import Counter

from bayestream.files.options import NO_LABELS, Findings, Labels, ReadOptions, Unclear
from bayestream.text.limits import ONLY_ONE_LABEL

WITHOUT = {"text": "without text", "label": "without a label"}
_JOINER = re.compile(r"[#;|,+]")


def confirm_if_most_were_skipped(options: ReadOptions, findings: Findings) -> None:
    """Then a column or a level of folders was probably guessed wrongly."""
    named_label = options.label_column or options.label_level is not None
    is_guessed = {
        "text": "text" in findings.columns and not (options.text_column or options.fields),
        "label": not (named_label or options.format == "fasttext"),
    }
    guessed = [role for role in WITHOUT if is_guessed[role]]
    chosen_before = findings.remembered.intersection(findings.seeded_by.chosen)
    counts = findings.skipped.counts
    lacking = {role: counts[WITHOUT[role]] for role in guessed if role not in chosen_before}
    if not 0 < findings.rows < sum(lacking.values()) or options.labels is Labels.UNUSED:
        return
    role = max(lacking, key=lacking.__getitem__)
    total = findings.rows + findings.skipped.counts.total()
    problem = f"{lacking[role]:,} of its {total:,} rows have no {role}"
    if column := findings.columns.get(role):
        others = ", ".join(map(repr, findings.other_columns))
        problem += f" in {column!r}"
        advice = f"--{role}-column with that column to skip them"
        advice += f", or with another: {others}" if others else ""
    else:
        keep = "--label-level 1" if findings.unit == "file" else "--file-format fasttext"
        advice = f"{keep} to skip them, or --label L to give every row one label"
    refusal = f"{problem}. Pass {advice}." + f" Or {NO_LABELS}." * (role == "label")
    if options.choose(f"{problem}. Go on without them?", ("yes", "no"), refusal):
        raise Unclear(refusal)


def confirm_if_labels_are_spaced(options: ReadOptions, findings: Findings) -> None:
    """A label may have spaces of its own, but seldom between other labels."""
    if (
        not (options.multi_label and findings.has_label_cells)
        or options.label_separator is not None
    ):
        return
    known = findings.labels.keys()
    spaced = [label for label in known if " " in label and known >= {*label.split()}]
    if 4 * len(spaced) >= len(known) > 0:
        problem = f"cells such as {spaced[0]!r} seem to hold several labels"
        refusal = f"{problem}: pass --label-separator ' ', or '' to keep them whole"
        if options.choose(f"{problem}. Keep them whole?", ("yes", "no"), refusal):
            raise Unclear(refusal)


def confirm_if_labels_are_joined(options: ReadOptions, findings: Findings) -> None:
    """A cell such as `billing;tech` would otherwise become one more label."""
    pieces = {label: {each.strip() for each in _JOINER.split(label)} for label in findings.labels}
    mixes = Counter(frozenset(each) for each in pieces.values())
    joined = [
        label
        for label, parts in pieces.items()
        if len(parts) > 1 and (parts <= pieces.keys() or mixes[frozenset(parts)] > 1)
    ]
    if not joined or "label" not in findings.columns or options.multi_label or findings.has_sets:
        return
    problem = f"some cells hold several labels, such as {joined[0]!r}, and {ONLY_ONE_LABEL}"
    refusal = f"{problem}. Or mend them, or pass --label-column to learn each mix as its own label."
    if options.label_column or findings.is_export:
        findings.notes.append(f"{problem}: each mix is taken as a label of its own")
    elif options.choose(f"{problem}. Learn each mix as its own label?", ("yes", "no"), refusal):
        raise Unclear(refusal)
