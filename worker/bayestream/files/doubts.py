"""Signs, once a file has been read, that it was not read as the user meant."""

from bayestream.files.options import Findings, Labels, ReadOptions, Unclear

WITHOUT = {"text": "without text", "label": "without a label"}


def confirm_if_most_were_skipped(options: ReadOptions, findings: Findings) -> None:
    """Then a column or a level of folders was probably guessed wrongly."""
    named_label = options.label_column or options.label_level is not None
    is_guessed = {
        "text": "text" in findings.columns and not (options.text_column or options.fields),
        "label": not (named_label or options.format == "fasttext"),
    }
    lacking = {role: findings.skipped.counts[WITHOUT[role]] for role in WITHOUT if is_guessed[role]}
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
    refusal = f"{problem}. Pass {advice}."
    if options.choose(f"{problem}. Go on without them?", ("yes", "no"), refusal):
        raise Unclear(refusal)
