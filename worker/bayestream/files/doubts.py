"""Signs, once a file has been read, that it was not read as the user meant."""

import re
from collections import Counter

from bayestream.files.findings import WITHOUT_LABEL, WITHOUT_TEXT, Findings
from bayestream.files.options import Labels, ReadOptions
from bayestream.files.questions import confirm
from bayestream.problems import joined, problem
from bayestream.results import Problem

_JOINER = re.compile(r"[#;|,+]")


def _skipped_by_a_guess(options: ReadOptions, findings: Findings) -> dict[str, int]:
    """For each role that no person has filled, how many rows lacked it."""
    lacking = {}
    if "text" in findings.columns and not (options.text_column or options.fields):
        lacking["text"] = findings.skipped.rows_with(WITHOUT_TEXT)
    if not options.label_column and options.label_level is None and options.format != "fasttext":
        lacking["label"] = findings.skipped.rows_with(WITHOUT_LABEL)
    chosen_before = findings.remembered.intersection(findings.seeded_by.chosen)
    return {role: count for role, count in lacking.items() if role not in chosen_before}


def _remedies_for_skipped(role: str, findings: Findings) -> list[Problem]:
    if findings.columns.get(role):
        others = None
        if findings.other_columns:
            others = problem("most_rows_skipped.other_columns", columns=findings.other_columns)
        if role == "text":
            return [problem("most_rows_skipped.text_remedy", others=others)]
        remedy = problem("most_rows_skipped.label_remedy", others=others)
    elif findings.unit == "file":
        remedy = problem("most_rows_skipped.folder_remedy")
    else:
        remedy = problem("most_rows_skipped.fasttext_remedy")
    return [remedy, problem("file_without_labels.other_remedy")]


def confirm_if_most_were_skipped(options: ReadOptions, findings: Findings) -> None:
    """Then a column or a level of folders was probably guessed wrongly."""
    lacking = _skipped_by_a_guess(options, findings)
    if not 0 < findings.rows < sum(lacking.values()) or options.labels is Labels.UNUSED:
        return
    role = max(lacking, key=lacking.__getitem__)
    column = findings.columns.get(role)
    cause = problem(
        "most_rows_skipped.column" if column else "most_rows_skipped",
        count=lacking[role],
        total=findings.rows + findings.skipped.total(),
        role=role,
        column=column,
    )
    refusal = joined(". ", [cause, joined(" ", _remedies_for_skipped(role, findings))])
    confirm(options.ask, problem("most_rows_skipped.question", cause=cause), refusal)


def confirm_if_labels_are_spaced(options: ReadOptions, findings: Findings) -> None:
    """A label may have spaces of its own, but seldom between other labels."""
    has_sets_in_cells = options.multi_label and findings.has_label_cells
    if not has_sets_in_cells or options.label_separator is not None:
        return
    known = findings.labels.keys()
    spaced = [label for label in known if " " in label and known >= set(label.split())]
    if spaced and 4 * len(spaced) >= len(known):
        question = problem("unclear_label_separator.spaces_question", cell=spaced[0])
        confirm(options.ask, question, problem("unclear_label_separator.spaces", cell=spaced[0]))


def confirm_if_labels_are_joined(options: ReadOptions, findings: Findings) -> None:
    """A cell such as `billing;tech` would otherwise become one more label."""
    pieces = {label: {each.strip() for each in _JOINER.split(label)} for label in findings.labels}
    spellings = Counter(frozenset(each) for each in pieces.values())
    mixes = [
        label
        for label, parts in pieces.items()
        if len(parts) > 1 and (parts <= pieces.keys() or spellings[frozenset(parts)] > 1)
    ]
    if not mixes or "label" not in findings.columns or options.multi_label or findings.has_sets:
        return
    if options.label_column or findings.is_export:
        findings.notes.append(problem("one_label_only.cells_kept", label=mixes[0]))
    else:
        question = problem("one_label_only.cells_question", label=mixes[0])
        confirm(options.ask, question, problem("one_label_only.cells", label=mixes[0]))
