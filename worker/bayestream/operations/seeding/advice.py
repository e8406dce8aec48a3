"""What a user is told after a seeding, beside its counts."""

from collections import Counter
from statistics import median

from bayestream.encoders import INSTALL, is_installed
from bayestream.files.doubts import WITHOUT
from bayestream.files.options import Findings
from bayestream.model.passed_over import REASONS, Why
from bayestream.operations.seeding.learning import Learning
from bayestream.problems import messages
from bayestream.problems.commands import command
from bayestream.store.head import Head
from bayestream.stream.alerts.answers import unmet_target
from bayestream.wording import counted

_FEW_EXAMPLES = 20  # a label


def note_unread_subject(model: str, head: Head, findings: list[Findings]) -> None:
    """Only at a model's first table, since its owner may well want no subject."""
    if not head.exists or head.settings.fields or head.state.seeded_by:
        return
    for each in findings:
        if not each.unread_subject:
            continue
        note = f"left out {each.unread_subject!r}, as the model has no such field"
        # With another field, a row without an id would join the backlog a second time.
        has_backlog = head.state.backlog.rows > 0 or each.labelled < each.rows
        if head.settings.keep_text and not has_backlog:
            rebuild = command(model, "rebuild", "--field", each.unread_subject)
            note += f". To make it count, run `{rebuild}` and seed the file again"
        each.notes.append(note)


def warnings_after(
    model: str,
    head: Head,
    findings: list[Findings],
    learning: Learning,
    refusals: Counter[str],
    passed_over: Counter[Why],
) -> list[str]:
    known, learned, window = head.state.labels(), learning.learned, head.settings.window
    warnings = [warning for each in findings for warning in each.warnings()]
    if window and learning.examples > window:
        warnings.append(
            f"the window keeps only the last {counted(window, 'row')}, in file order, with "
            f"{len(known):,} of the {counted(len(learned), 'label')}"
        )
    warnings += [f"refused {counted(count, 'row')}: {why}" for why, count in refusals.items()]
    warnings += [
        f"passed over {counted(count, 'row')}: {REASONS[why]}" for why, count in passed_over.items()
    ]
    return warnings + messages(filter(None, [unmet_target(model, head)] if learned else []))


def hint_after(model: str, head: Head, findings: list[Findings], backlog: int) -> str | None:
    if backlog:
        topics, review = (command(model, name) for name in ("topics", "review"))
        return f"`{topics}` shows what the backlog holds, and `{review}` asks for its labels"
    if any(WITHOUT["label"] in each.skipped.counts for each in findings):
        return "--backlog would keep the rows without a label for review"
    sizes = [label.documents for label in head.state.totals.labels.values()]
    can_rebuild = head.settings.kind == "boosted" and head.settings.keep_text
    if not (can_rebuild and sizes and median(sizes) <= _FEW_EXAMPLES):
        return None
    steps = [INSTALL] * (not is_installed())
    steps.append(command(model, "rebuild", "--kind", "semantic"))
    return (
        "with so few examples a label, the semantic kind, which knows what English words mean, is "
        f"usually right far more often: {' && '.join(steps)}"
    )
