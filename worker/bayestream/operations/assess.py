"""`evaluate` and `tune`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from msgspec import structs

from bayestream.encoders import is_at_hand
from bayestream.errors import InvalidInput
from bayestream.files.column_names import TEXT_NAMES, best_named
from bayestream.files.word_lists import read_stop_words
from bayestream.model.settings import DEFAULT_ENCODER, FIXED_AT_CREATION, Settings
from bayestream.operations.file_labels import respelled
from bayestream.operations.holdout import Split, Splitting, TimedRows, beside, split
from bayestream.operations.overlap import Overlap
from bayestream.operations.reading import (
    FileRows,
    Paths,
    as_files_decide,
    left_to_files,
    new_head,
    open_readers,
    split_options,
)
from bayestream.operations.trials import score, trained
from bayestream.problems import messages, problem
from bayestream.problems.commands import command, flags
from bayestream.results import Problem, Trial, TuneReport
from bayestream.store.head import Head
from bayestream.store.in_memory import MemoryStore
from bayestream.store.redis.store import RedisStore
from bayestream.stream.alerts.answers import unmet_target


def _open(
    paths: Paths,
    head: Head,
    reading: Mapping[str, Any],
    chosen: Mapping[str, Any],
    how: Splitting | None,
) -> FileRows:
    """`how` is None if the rows are only to be scored."""
    readers = open_readers(
        paths,
        head,
        reading,
        undecided=left_to_files(head, chosen),
        reads_times=how is not None and not how.shuffle,
        time_column=how.time_column if how else None,
    )
    return FileRows(readers)


def _trained_on(parts: Split, settings: Settings) -> MemoryStore:
    return trained(settings, parts.train, is_in_time_order=parts.is_in_time_order)


def evaluate(
    store: RedisStore,
    paths: Paths,
    holdout: float | None,
    how: Splitting,
    options: Mapping[str, Any],
) -> dict[str, Any]:
    reading, changes = split_options(options)
    if holdout is None and changes:
        name = next(iter(changes)).replace("_", "-")
        raise InvalidInput(problem("conflicting_options.no_holdout", setting=name))
    if holdout is None and (how.shuffle or how.time_column is not None):
        raise InvalidInput(problem("conflicting_file_options.no_holdout"))
    head = store.existing() if holdout is None else store.current()
    head = replace(head, settings=head.settings.changed(changes))
    if "fields" in changes:  # Then a person has declared every one.
        head = replace(head, state=structs.replace(head.state, is_subject_found=False))
    rows = _open(paths, head, reading, changes, None if holdout is None else how)
    scope: dict[str, Any]
    problems = []
    if holdout is None:
        overlap = Overlap(store, rows)
        (evaluation,) = score(store, respelled(overlap.rows_to_score(), [rows], head, reading))
        scope = {"file_rows": overlap.file_rows, "learned_rows": overlap.learned_rows}
        problems += overlap.problems()
        if unmet := unmet_target(store.name, head):
            problems.append(unmet)
    else:
        read = list(rows)
        labelled = list(respelled(read, [rows], head, reading))
        parts = split(TimedRows(labelled, [row.time for row in read], rows.findings), holdout, how)
        settings = as_files_decide(head, rows.findings).settings
        (evaluation,) = score(_trained_on(parts, settings), parts.test)
        scope = {"train_rows": len(parts.train), "held_out": parts.held_out}
        problems += parts.problems
    report: dict[str, Any] = evaluation.report() | scope
    problems = rows.problems + problems
    if unknown := report["unknown_labels"]:
        key = "labels_not_in_model" if holdout is None else "labels_not_in_model.held_out"
        problems.append(problem(key, count=len(unknown), example=unknown[0]))
    return report | {"read": rows.read, "warnings": messages(problems), "problems": problems}


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """What to try, and on which rows to judge it."""

    test: Paths | None
    holdout: float
    splitting: Splitting
    alphas: Iterable[float]
    stop_words: str
    semantic: bool | None


def _create_command(best: Trial, common: Settings, model: str) -> str:
    chosen: dict[str, Any] = {"kind": best["kind"]}
    if best["alpha"] is not None:
        chosen["alpha"] = f"{best['alpha']:g}"
    if best["stop_words"]:
        chosen["stop_words"] = best["stop_words"]
    for name in FIXED_AT_CREATION:
        is_tried = name in ("kind", "encoder", "stop_words")
        if not is_tried and getattr(common, name):
            chosen[name] = getattr(common, name)
    return command(model, "create", *flags(chosen))


def _needs_text_column(head: Head) -> list[Problem]:
    """The command declares the subject, and beside a declared field few names mean the text."""
    texts = [each.text for each in head.state.seeded_by if head.state.found_subject and each.text]
    return [
        problem("text_column_needed", column=name)
        for name in texts
        if not best_named([name], TEXT_NAMES, only_whole=True)
    ]


def _families(boosted: Settings, tuning: Tuning, words: tuple[str, ...]) -> list[list[Settings]]:
    """The settings to try. Those of one family can share their counts."""
    families = [[boosted]]
    if alphas := sorted(set(tuning.alphas)):
        classic = [replace(boosted, kind="classic", alpha=alpha) for alpha in alphas]
        families += [classic, [replace(each, stop_words=words) for each in classic]]
    if tuning.semantic or (tuning.semantic is None and is_at_hand(DEFAULT_ENCODER)):
        families.append([replace(boosted, kind="semantic")])
    return families


def tune(model: str, paths: Paths, tuning: Tuning, options: Mapping[str, Any]) -> TuneReport:
    reading, chosen = split_options(options)
    head = new_head(Settings().changed(chosen))
    words = read_stop_words(tuning.stop_words)
    files = [_open(paths, head, reading, chosen, tuning.splitting)]
    first = list(files[0])
    head = as_files_decide(head, files[0].findings)
    tested = []
    if tuning.test is not None:
        files.append(FileRows(open_readers(tuning.test, head, reading)))
        tested = list(files[1])
    families = _families(head.settings, tuning, words)
    rows = list(respelled(first + tested, files, head, reading))
    timed = TimedRows(rows[: len(first)], [row.time for row in first], files[0].findings)
    if tuning.test is None:
        parts = split(timed, tuning.holdout, tuning.splitting)
    else:
        parts = beside(timed, rows[len(first) :], tuning.splitting)
    results: list[Trial] = [
        {
            "kind": settings.kind,
            "alpha": settings.alpha if settings.kind == "classic" else None,
            "stop_words": tuning.stop_words if settings.stop_words else None,
            **evaluation.headline(),
        }
        for family in families
        for settings, evaluation in zip(
            family, score(_trained_on(parts, family[0]), parts.test, family), strict=True
        )
    ]
    best = max(results, key=lambda result: (result["accuracy"], -result["log_loss"]))
    problems = [found for each in files for found in each.problems]
    problems += parts.problems + _needs_text_column(head)
    return {
        "train_rows": len(parts.train),
        "test_rows": len(parts.test),
        "held_out": parts.held_out,
        "results": results,
        "best": best,
        "command": _create_command(best, head.settings, model),
        "read": [line for each in files for line in each.read],
        "warnings": messages(problems),
        "problems": problems,
    }
