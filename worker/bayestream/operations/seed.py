"""`seed`: from paths and options to a report."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from bayestream.errors import InvalidInput
from bayestream.files.findings import Findings, ProblemCounts
from bayestream.files.mailboxes import MAIL_ID
from bayestream.files.options import Labels, Row
from bayestream.files.questions import Ask, confirm
from bayestream.files.reader import Reader
from bayestream.model.settings import Settings
from bayestream.model.spellings import folded
from bayestream.operations.backlog import Unlabelled
from bayestream.operations.examples import require_texts
from bayestream.operations.file_labels import settle_spellings
from bayestream.operations.lifecycle import create_if_absent, name_taken, require_settings
from bayestream.operations.reading import (
    Paths,
    as_files_decide,
    left_to_files,
    open_readers,
    split_options,
)
from bayestream.operations.seeding.advice import hint_after, note_unread_subject, problems_after
from bayestream.operations.seeding.learning import Learning, Overtaken
from bayestream.operations.seeding.other_tickets import known_ids
from bayestream.operations.seeding.planning import File, Plan, were_seeded_otherwise
from bayestream.operations.seeding.remembered_ids import RememberedIds
from bayestream.operations.seeding.spool import Spool
from bayestream.problems import messages, problem
from bayestream.results import Problem, SeedReport
from bayestream.store.head import Head
from bayestream.store.store import Store
from bayestream.text.limits import check_sender
from bayestream.text.tags import names_in
from bayestream.upgrade.seeding import recognise

Progress = Callable[[int, int], None] | None  # told how many are done, and of how many
_GIVING_LABELS = ("label", "label_column", "label_level")


def _within_the_limit(reader: Reader, head: Head, labels: set[str]) -> Iterator[Row]:
    """`labels` are those so far. A wrong column is refused before the whole file is read."""
    limit, held = head.settings.max_labels, head.spellings().held
    for row in reader:
        if row.label not in held and not head.settings.labels:
            labels.update(folded(name) for name in names_in(row.label) if name not in held)
        if len(labels) > limit:
            raise InvalidInput(
                problem("too_many_labels.in_file", file=reader.findings.name, limit=limit)
            )
        yield row


def _spooled(
    spool: Spool, unlabelled: Unlabelled, ids: RememberedIds, readers: list[Reader], head: Head
) -> list[File]:
    files, labels = [], set(map(folded, head.state.labels()))
    for number, reader in enumerate(readers):
        found = reader.findings
        rows = ids.checked(number, _within_the_limit(reader, head, labels), found)
        contents = spool.add(number, unlabelled.sift(rows, found), found)
        if not found.labelled:
            continue
        path = str(Path(found.name).resolve()) if reader.has_path else ""
        file = File(
            number=number,
            path=path.encode(errors="backslashreplace").decode(),
            contents=contents,
            subject=found.subject,
            is_folder=found.is_folder,
            holds_mail=found.columns.get("id") == MAIL_ID,
            is_one_mail=found.format == "mail",
        )
        files.append(file)
    return files


def _confirm_replacing(
    store: Store, spool: Spool, files: list[File], findings: list[Findings], ask: Ask, yes: bool
) -> None:
    """Two exports whose ids both start at 1 are not two versions of one."""
    tables = [each for each in files if not each.holds_mail and spool.has_ids(each.number)]
    for place, file in enumerate(tables):
        known = known_ids(store, spool, file.number, [each.number for each in tables[:place]])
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


def _confirm_counting_twice(ask: Ask, doubts: list[Problem]) -> None:
    if doubts:
        question = problem("rows_would_count_twice.ids_dropped_question", cause=doubts[0])
        refusal = problem("rows_would_count_twice.ids_dropped", cause=doubts[0])
    else:
        question = problem("rows_would_count_twice.question")
        refusal = problem("rows_would_count_twice")
    confirm(ask, question, refusal)


def _learn_planned(
    learning: Learning,
    spool: Spool,
    settings: Settings,
    rows: int,
    advance: Callable[[int], object],
) -> None:
    settled = rows - spool.steps()
    # A window is the latest examples, so it takes a file in its own order.
    steps = spool.planned(is_mixed=not settings.window)
    learning.run(steps, lambda done: advance(settled + done))


def _name_of(findings: list[Findings]) -> str:
    first = Path(findings[0].name).name.encode(errors="backslashreplace").decode()
    return first + f" and {len(findings) - 1} more" * (len(findings) > 1)


def seed(
    store: Store,
    paths: Paths,
    by: str | None,
    progress: Progress,
    only_new: bool,
    backlog: bool,
    unlabelled: bool,
    yes: bool,
    options: Mapping[str, Any],
) -> SeedReport:
    """Nothing is changed until every file has been read to its end."""
    reading, wanted = split_options(options)
    head, sender = store.current(), check_sender(by)
    if head.exists and only_new:
        raise name_taken(store.name)
    if head.exists:
        require_settings(head, store.name, wanted)
    else:
        head = replace(head, settings=Settings.chosen(wanted))
    if backlog or unlabelled:
        require_texts(head, "have a backlog")
    if unlabelled and any(reading.get(name) is not None for name in _GIVING_LABELS):
        raise InvalidInput(problem("conflicting_file_options.unlabelled"))
    which = Labels.UNUSED if unlabelled else Labels.IF_NAMED if backlog else Labels.REQUIRED
    undecided = left_to_files(head, wanted)
    readers = open_readers(paths, head, reading, which, undecided=undecided, remembers_ids=True)
    findings = [reader.findings for reader in readers]
    waiting = Unlabelled(head.settings, which is not Labels.REQUIRED or head.state.backlog.rows > 0)
    with closing(Spool()) as spool, closing(waiting), closing(RememberedIds(store)) as ids:
        files = _spooled(spool, waiting, ids, readers, head)
        note_unread_subject(store.name, head, findings)
        head = as_files_decide(head, findings)
        if any(each.has_sets for each in findings):  # Another run may create the model first.
            wanted["multi_label"] = True
        labels = settle_spellings(findings, head, reading)
        _confirm_replacing(store, spool, files, findings, reading.get("ask"), yes)
        if ids.has_dropped_known_ids or were_seeded_otherwise(store, spool, files):
            _confirm_counting_twice(reading.get("ask"), ids.doubts)
        create_if_absent(store, head.settings, only_new, head.state.is_subject_found)
        store.open_for_writing()
        sizes = {each.number: findings[each.number].labelled for each in files}
        recognise(store, [(partial(spool.rows, number), size) for number, size in sizes.items()])
        single_mails = {each.number for each in files if each.is_one_mail}
        learning = Learning(store, _name_of(findings), labels, sender, wanted, single_mails)
        learning.number_labels()
        learning.remember([each.seeded_by for each in findings])
        total, labelled = sum(each.rows for each in findings), sum(sizes.values())

        def advance(done: int) -> None:
            if progress:
                progress(done, total)

        while True:
            plan = Plan(store, spool, files, labels, sender in head.settings.machines)
            with suppress(Overtaken):
                _learn_planned(learning, spool, head.settings, labelled, advance)
                break
        if waiting.count:
            learning.begin()
        waiting.keep(store, lambda done: advance(labelled + done))
    # A spelling that the user has vouched for becomes an alias, and is not asked about again.
    aliases = {old: new for old, new in labels.items() if folded(old) != folded(new)}
    learning.finish(plan, aliases)
    head = store.known()
    refusals = ProblemCounts()
    for cause, count in chain(learning.refusals.items(), waiting.refusals.items()):
        refusals.count(cause, count)
    learned, refused = learning.examples, refusals.total()
    passed_over = learning.passed_over + waiting.passed_over
    not_as_before = learned + refused + passed_over.total() + plan.outdated + waiting.kept
    problems = problems_after(store.name, head, findings, learning, refusals, passed_over)
    hint = hint_after(store.name, head, findings, waiting.kept)
    return {
        "learned": learned,
        "new": learning.outcomes["learned"],
        "replaced": learning.outcomes["replaced"] + plan.outdated,
        "already_seeded": total - not_as_before,
        "passed_over": {str(why): count for why, count in passed_over.items()},
        "skipped": sum(each.skipped.total() for each in findings),
        "refused": refused,
        "backlog": waiting.kept,
        "labels": dict(learning.learned.most_common()),
        "files": [each.as_dict() for each in findings],
        "read": [each.describe() for each in findings],
        "warnings": messages(problems),
        "problems": problems,
        "hint": hint["message"] if hint else None,
    }
