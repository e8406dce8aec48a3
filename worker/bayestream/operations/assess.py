"""`evaluate` and `tune`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from msgspec import structs

from bayestream.encoders import is_at_hand
from bayestream.errors import InvalidInput
from bayestream.files.column_names import TEXT_NAMES, best_named
from bayestream.files.word_lists import read_stop_words
from bayestream.model.settings import DEFAULT_ENCODER, Settings
from bayestream.operations.file_labels import respelled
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
from bayestream.operations.trials import score, stratified_split, trained
from bayestream.problems import messages
from bayestream.problems.commands import command
from bayestream.results import Trial, TuneReport
from bayestream.store.head import Head
from bayestream.store.redis.store import RedisStore
from bayestream.stream.alerts.answers import unmet_target
from bayestream.wording import counted


def evaluate(
    store: RedisStore, paths: Paths, holdout: float | None, seed: int, options: Mapping[str, Any]
) -> dict[str, Any]:
    reading, changes = split_options(options)
    if holdout is None and changes:
        name = next(iter(changes)).replace("_", "-")
        raise InvalidInput(f"--{name} goes with --holdout: a stored model has its own")
    head = store.existing() if holdout is None else store.current()
    head = replace(head, settings=head.settings.changed(changes))
    if "fields" in changes:  # Then a person has declared every one.
        head = replace(head, state=structs.replace(head.state, is_subject_found=False))
    rows = FileRows(open_readers(paths, head, reading, undecided=left_to_files(head, changes)))
    counts, warnings = {}, []
    if holdout is None:
        overlap = Overlap(store, rows)
        (evaluation,) = score(store, respelled(overlap.rows_to_score(), [rows], head, reading))
        counts = {"file_rows": overlap.file_rows, "learned_rows": overlap.learned_rows}
        warnings = [*overlap.warnings(), *messages(filter(None, [unmet_target(store.name, head)]))]
    else:
        train, test = stratified_split(respelled(list(rows), [rows], head, reading), holdout, seed)
        settings = as_files_decide(head, rows.findings).settings
        (evaluation,) = score(trained(settings, train), test)
    report: dict[str, Any] = evaluation.report() | counts
    warnings = rows.warnings + warnings
    if unknown := report["unknown_labels"]:
        lacking = counted(len(unknown), "label")
        warnings.append(f"the model lacks {lacking} of the file, such as {unknown[0]!r}")
    return report | {"read": rows.read, "warnings": warnings}


def _create_command(best: Trial, common: Settings, model: str) -> str:
    words = ["--kind", best["kind"]]
    if best["alpha"] is not None:
        words += ["--alpha", f"{best['alpha']:g}"]
    words += ["--stop-words", best["stop_words"] or ""] * bool(best["stop_words"])
    words += ["--multi-label"] * common.multi_label
    words += ["--keep-case"] * common.keep_case
    words += ["--token-pattern", common.token_pattern or ""] * bool(common.token_pattern)
    words += [word for name in common.fields for word in ("--field", name)]
    words += [word for name in common.attributes for word in ("--attribute", name)]
    return command(model, "create", *words)


def _flag_for_the_text(head: Head) -> list[str]:
    """The command declares the subject, and beside a declared field few names mean the text."""
    texts = [each.text for each in head.state.seeded_by if head.state.found_subject and each.text]
    return [
        f"after that `create`, the first `seed` needs --text-column {name!r}"
        for name in texts
        if not best_named([name], TEXT_NAMES, only_whole=True)
    ]


def tune(
    model: str,
    paths: Paths,
    test: Paths | None,
    holdout: float,
    seed: int,
    alphas: Iterable[float],
    stop_words: str,
    semantic: bool | None,
    options: Mapping[str, Any],
) -> TuneReport:
    reading, chosen = split_options(options)
    head, words = new_head(Settings().changed(chosen)), read_stop_words(stop_words)
    files = [FileRows(open_readers(paths, head, reading, undecided=left_to_files(head, chosen)))]
    first = list(files[0])
    head = as_files_decide(head, files[0].findings)
    if test is not None:
        files.append(FileRows(open_readers(test, head, reading)))
    others = list(map(list, files[1:]))
    boosted = head.settings
    classic = [replace(boosted, kind="classic", alpha=alpha) for alpha in sorted(set(alphas))]
    families = [[boosted], classic, [replace(each, stop_words=words) for each in classic]]
    if is_at_hand(DEFAULT_ENCODER) if semantic is None else semantic:
        families.append([replace(boosted, kind="semantic")])
    rows = list(respelled(chain(first, *others), files, head, reading))
    train, held_out = (
        (rows[: len(first)], rows[len(first) :])
        if others
        else stratified_split(rows, holdout, seed)
    )
    results: list[Trial] = [
        {
            "kind": settings.kind,
            "alpha": settings.alpha if settings.kind == "classic" else None,
            "stop_words": stop_words if settings.stop_words else None,
            **evaluation.headline(),
        }
        for family in filter(None, families)
        for settings, evaluation in zip(
            family, score(trained(family[0], train), held_out, family), strict=True
        )
    ]
    best = max(results, key=lambda result: (result["accuracy"], -result["log_loss"]))
    return {
        "train_rows": len(train),
        "test_rows": len(held_out),
        "results": results,
        "best": best,
        "command": _create_command(best, boosted, model),
        "read": [line for each in files for line in each.read],
        "warnings": [*chain(*(each.warnings for each in files)), *_flag_for_the_text(head)],
        "problems": [],
    }
