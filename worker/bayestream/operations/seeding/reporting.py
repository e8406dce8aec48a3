"""What a user is told after a seeding: its counts, its warnings and a hint."""

from collections import Counter
from itertools import chain
from statistics import median

from bayestream.encoders import is_installed
from bayestream.files.findings import WITHOUT_LABEL, Findings, ProblemCounts
from bayestream.model.passed_over import REASONS, Why
from bayestream.operations.backlog import UnlabelledRows
from bayestream.operations.row_times import NoTimeOrder, TimeOrder
from bayestream.operations.seeding.learning import PlanLearner
from bayestream.operations.seeding.planning import SeedPlan
from bayestream.problems import messages, problem
from bayestream.results import Problem, SeedReport
from bayestream.store.head import Head
from bayestream.stream.alerts.answers import unmet_target

_FEW_EXAMPLES = 20  # a label


def note_unread_subject(model: str, head: Head, findings: list[Findings]) -> None:
    """Only at a model's first table, since its owner may well want no subject."""
    if not head.exists or head.settings.fields or head.state.seeded_by:
        return
    for each in findings:
        if not each.unread_subject:
            continue
        # With another field, a row without an id would join the backlog a second time.
        has_backlog = head.state.backlog.rows > 0 or each.labelled < each.rows
        can_rebuild = head.settings.keep_text and not has_backlog
        key = "unread_subject.can_rebuild" if can_rebuild else "unread_subject"
        each.notes.append(problem(key, model=model, column=each.unread_subject))


def _problems(
    model: str,
    head: Head,
    findings: list[Findings],
    learner: PlanLearner,
    refusals: ProblemCounts,
    passed_over: Counter[Why],
) -> list[Problem]:
    problems = [found for each in findings for found in each.problems()]
    window = head.settings.window
    if window and learner.examples > window:
        kept, labels = len(head.state.labels()), len(learner.learned)
        problems.append(problem("rows_past_window", window=window, kept=kept, labels=labels))
    for cause, count in refusals.items():
        problems.append(problem("refused_rows", count=count, cause=cause))
    for why, count in passed_over.items():
        problems.append(problem("passed_over_rows", count=count, reason=why, cause=REASONS[why]))
    if learner.learned and (unmet := unmet_target(model, head)):
        problems.append(unmet)
    return problems


def _hint(
    model: str, head: Head, findings: list[Findings], backlog: int, is_new: bool
) -> Problem | None:
    if backlog:
        return problem("backlog_waits", model=model)
    if any(each.skipped.rows_with(WITHOUT_LABEL) for each in findings):
        return problem("backlog_would_keep")
    sizes = [label.documents for label in head.state.totals.labels.values()]
    can_rebuild = head.settings.kind == "boosted" and head.settings.keep_text
    if not (is_new and can_rebuild and sizes and median(sizes) <= _FEW_EXAMPLES):
        return None
    key = "semantic_would_help" if is_installed() else "semantic_would_help.not_installed"
    return problem(key, model=model)


def report(
    model: str,
    head: Head,
    findings: list[Findings],
    plan: SeedPlan,
    learner: PlanLearner,
    unlabelled: UnlabelledRows,
    *,
    order: TimeOrder | NoTimeOrder,
    is_new: bool,
) -> SeedReport:
    refusals = ProblemCounts()
    for cause, count in chain(learner.refusals.items(), unlabelled.refusals.items()):
        refusals.count(cause, count)
    passed_over = learner.passed_over + unlabelled.passed_over
    not_taken = refusals.total() + passed_over.total() + plan.outdated
    rows = sum(each.rows for each in findings)
    problems = _problems(model, head, findings, learner, refusals, passed_over)
    # Only this cause is worth a warning, since the user can mend it and may not suspect it.
    if (
        learner.examples
        and isinstance(order, NoTimeOrder)
        and order.cause["code"] == "ambiguous_times"
    ):
        problems.append(problem("shuffled_rows.by_seed", cause=order.cause))
    hint = _hint(model, head, findings, unlabelled.kept, is_new)
    return {
        "learned": learner.examples,
        "new": learner.outcomes["learned"],
        "replaced": learner.outcomes["replaced"] + plan.outdated,
        "already_seeded": rows - learner.examples - unlabelled.kept - not_taken,
        "passed_over": {str(why): count for why, count in passed_over.items()},
        "skipped": sum(each.skipped.total() for each in findings),
        "refused": refusals.total(),
        "backlog": unlabelled.kept,
        "labels": dict(learner.learned.most_common()),
        "time_column": order.column if isinstance(order, TimeOrder) else None,
        "files": [each.as_dict() for each in findings],
        "read": [each.describe() for each in findings],
        "warnings": messages(problems),
        "problems": problems,
        "hint": hint["message"] if hint else None,
    }
