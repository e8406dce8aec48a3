"""`evaluate` and `tune`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from bayestream.encoders import is_at_hand
from bayestream.errors import InvalidInput
from bayestream.files.word_lists import read_stop_words
from bayestream.model.settings import DEFAULT_ENCODER, Settings
from bayestream.operations.file_labels import respelled
from bayestream.operations.overlap import Overlap
from bayestream.operations.reading import FileRows, Paths, open_readers, split_options
from bayestream.operations.trials import score, stratified_split, trained
from bayestream.results import Trial, TuneReport
from bayestream.store.head import Head, State
from bayestream.store.redis.store import RedisStore
from bayestream.stream.alerts import unmet_target
from bayestream.wording import command, counted


def evaluate(
    store: RedisStore, paths: Paths, holdout: float | None, seed: int, options: Mapping[str, Any]
) -> dict[str, Any]:
    reading, changes = split_options(options)
    if holdout is None and changes:
        name = next(iter(changes)).replace("_", "-")
        raise InvalidInput(f"--{name} goes with --holdout: a stored model has its own")
    head = store.existing() if holdout is None else store.current()
    settings = head.settings.changed(changes)
    rows, counts, warnings = FileRows(open_readers(paths, settings, reading)), {}, []
    if holdout is None:
        overlap = Overlap(store, rows)
        (evaluation,) = score(store, respelled(overlap.rows_to_score(), [rows], head, reading))
        counts = {"file_rows": overlap.file_rows, "learned_rows": overlap.learned_rows}
        warnings = [*overlap.warnings(), *filter(None, [unmet_target(store.name, head)])]
    else:
        train, test = stratified_split(respelled(list(rows), [rows], head, reading), holdout, seed)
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
    boosted = Settings().changed(chosen)
    classic = [replace(boosted, kind="classic", alpha=alpha) for alpha in sorted(set(alphas))]
    words = read_stop_words(stop_words)
    families = [[boosted], classic, [replace(each, stop_words=words) for each in classic]]
    if is_at_hand(DEFAULT_ENCODER) if semantic is None else semantic:
        families.append([replace(boosted, kind="semantic")])
    given = [paths] if test is None else [paths, test]
    files = [FileRows(open_readers(each, boosted, reading)) for each in given]
    first, *others = map(list, files)
    rows = list(
        respelled(chain(first, *others), files, Head(boosted, State.first(boosted)), reading)
    )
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
        "warnings": [warning for each in files for warning in each.warnings],
    }
