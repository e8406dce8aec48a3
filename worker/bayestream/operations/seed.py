"""`seed`: from paths and options to a report."""

from collections.abc import Callable, Mapping
from contextlib import closing
from statistics import median
from typing import Any

from bayestream.encoders import INSTALL, is_installed
from bayestream.files.doubts import label_warnings
from bayestream.files.options import Findings
from bayestream.model.settings import Settings
from bayestream.operations.lifecycle import create_if_absent, require_settings
from bayestream.operations.reading import Paths, as_paths, open_readers, split_options
from bayestream.operations.row_spool import Seeding
from bayestream.results import SeedReport
from bayestream.store.head import Head
from bayestream.store.store import Store
from bayestream.text.limits import check_sender
from bayestream.wording import counted

Progress = Callable[[int, int], None] | None  # told how many are done, and of how many
_FEW_EXAMPLES = 20  # a label


def _warnings(seeding: Seeding, findings: list[Findings], head: Head) -> list[str]:
    known, window, labels = head.state.labels(), head.settings.window, seeding.tally.labels
    warnings = [warning for each in findings for warning in each.warnings()]
    warnings += label_warnings([*known, *labels])
    for source, found in zip(seeding.sources, findings, strict=True):
        # A mail has an id of its own, so a mailbox may grow.
        if (
            source.edited
            and found.name != "standard input"
            and "mail" not in found.format
            and found.format != "mbox"
        ):
            effect = (
                "its rows replace the examples with their ids, even corrected or forgotten ones"
                if "id" in found.columns
                else "the rows that did not change now count twice"
            )
            warnings.append(f"{found.name} has changed since it was last seeded, so {effect}")
    if window and labels.total() > window:
        warnings.append(
            f"the window keeps only the last {counted(window, 'row')}, in file order, with "
            f"{len(known):,} of the {counted(len(labels), 'label')}"
        )
    refusals = seeding.tally.refusals.items()
    return warnings + [f"refused {counted(count, 'row')}: {why}" for why, count in refusals]


def _hint(head: Head, model: str) -> str | None:
    sizes = [label.documents for label in head.state.totals.labels.values()]
    can_rebuild = head.settings.kind == "boosted" and head.settings.keep_text
    if not (can_rebuild and sizes and median(sizes) <= _FEW_EXAMPLES):
        return None
    steps = [INSTALL] * (not is_installed())
    steps.append("bayestream rebuild --kind semantic" + f" -m {model}" * (model != "default"))
    return (
        "with so few examples a label, the semantic kind, which knows what English words mean, is "
        f"usually right far more often: {' && '.join(steps)}"
    )


def seed(
    store: Store, paths: Paths, by: str | None, progress: Progress, options: Mapping[str, Any]
) -> SeedReport:
    reading, wanted = split_options(options)
    head, paths = store.current(), as_paths(paths)
    if head.exists:
        require_settings(head, store.name, wanted)
    settings = head.settings if head.exists else Settings.chosen(wanted)
    readers = open_readers(paths, settings, reading)
    findings = [reader.findings for reader in readers]
    with closing(Seeding(store, head, settings, check_sender(by))) as seeding:
        for path, reader in zip(paths, readers, strict=True):
            seeding.add(reader.findings.name if str(path) == "-" else str(path.resolve()), reader)
        create_if_absent(store, settings)
        total = sum(each.rows for each in findings)
        seeding.run(wanted, lambda done: progress(done, total) if progress else None)
    outcomes, head = seeding.tally.outcomes, store.known()
    return {
        "learned": outcomes["learned"] + outcomes["replaced"],
        "replaced": outcomes["replaced"] + outcomes["outdated"],
        "already_seeded": sum(each.skipped for each in seeding.sources) + outcomes["unchanged"],
        "skipped": sum(each.skipped.counts.total() for each in findings),
        "refused": outcomes["refused"],
        "labels": dict(seeding.tally.labels.most_common()),
        "files": [each.as_dict() for each in findings],
        "read": [each.describe() for each in findings],
        "warnings": _warnings(seeding, findings, head),
        "hint": _hint(head, store.name),
    }
