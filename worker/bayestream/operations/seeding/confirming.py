"""What a user must agree to before a seeding replaces examples, or counts them twice."""

from collections.abc import Iterable, Sequence

from bayestream.files.findings import Findings
from bayestream.files.questions import Ask, confirm
from bayestream.operations.seeding.other_tickets import known_ids
from bayestream.operations.seeding.planning import RunFile
from bayestream.operations.seeding.spool import LabelledRows
from bayestream.problems import problem
from bayestream.results import Problem
from bayestream.store import seeded
from bayestream.store.seeded import SeededFile
from bayestream.store.store import Store


def confirm_replacing(
    store: Store,
    rows: LabelledRows,
    files: Sequence[RunFile],
    findings: Sequence[Findings],
    ask: Ask,
    yes: bool,
) -> None:
    """Two exports whose ids both start at 1 are not two versions of one."""
    tables = [each for each in files if not each.holds_mail and rows.starts_with_id(each.number)]
    for place, file in enumerate(tables):
        known = known_ids(store, rows, file.number, [each.number for each in tables[:place]])
        if not known.are_others:
            continue
        if not yes:
            name, count, compared = findings[file.number].name, known.other, known.total
            confirm(
                ask,
                problem("ids_of_other_tickets.question", file=name, count=count, compared=compared),
                problem("ids_of_other_tickets", file=name, count=count, compared=compared),
            )
        file.replaces = True


def _shares_rows(store: Store, rows: LabelledRows, file: RunFile, earlier: SeededFile) -> bool:
    ids = rows.ids_of(file.number, list(earlier.sample))
    records = seeded.rows(store, earlier.sample.values())
    shared = [
        text
        for text, key in earlier.sample.items()
        # What `examples` wrote has the ids that the model gave, and so makes no second example.
        if text in ids and (earlier.has_ids or ids[text] not in records[key])
        if any(not said[-1].is_undone for said in records[key].values())
    ]
    return 2 * len(shared) > len(earlier.sample)


def were_seeded_otherwise(store: Store, rows: LabelledRows, files: Iterable[RunFile]) -> bool:
    """Whether some file's rows are in the model with ids, and now have none, or the reverse."""
    by_has_ids: dict[bool, dict[str, SeededFile]] = {False: {}, True: {}}
    for each in seeded.files(store).values():
        if each.sample:
            by_has_ids[each.has_ids][each.source] = each
    return any(
        _shares_rows(store, rows, file, earlier)
        for file in files
        if not file.is_folder
        for earlier in by_has_ids[not rows.sample(file.number).has_ids].values()
    )


def confirm_counting_twice(ask: Ask, doubts: Sequence[Problem]) -> None:
    if doubts:
        question = problem("rows_would_count_twice.ids_dropped_question", cause=doubts[0])
        refusal = problem("rows_would_count_twice.ids_dropped", cause=doubts[0])
    else:
        question = problem("rows_would_count_twice.question")
        refusal = problem("rows_would_count_twice")
    confirm(ask, question, refusal)
