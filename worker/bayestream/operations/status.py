"""A model, its queue and its live quality in one report."""

from collections import Counter
from dataclasses import asdict
from itertools import islice

from bayestream.connection import safety
from bayestream.encoders import knows_only_english
from bayestream.engine.snapshot import read_audit
from bayestream.errors import BayestreamError, InvalidInput
from bayestream.operations.labelling.figures import figures_of_today
from bayestream.operations.machine_reports import machine_reports, teacher_status
from bayestream.operations.quality import quality_report
from bayestream.operations.stream_warnings import stream_warnings
from bayestream.quality.audit import Audit
from bayestream.results import Status
from bayestream.store.change import Change
from bayestream.store.head import Head, newest_rules
from bayestream.store.redis import erasures, host, predictions, presence, streams
from bayestream.store.redis.examples import scan
from bayestream.store.redis.store import RedisStore
from bayestream.stream.alerts import suspect_bursts
from bayestream.stream.messages import Schema
from bayestream.stream.monitoring import Metrics, Monitor
from bayestream.text.english import is_foreign
from bayestream.text.parts import likely_words
from bayestream.wording import command, counted

_SAMPLED, _FEWEST_SAMPLED, _SAMPLED_CHARACTERS = 100, 20, 20_000


def _language_warning(store: RedisStore, head: Head) -> str | None:
    """By the latest kept predictions or, with too few of those, the latest examples."""
    if not (head.settings.encoder and knows_only_english(head.settings.encoder)):
        return None
    documents = [each.answer.document for each in predictions.recent(store, _SAMPLED)]
    if len(documents) < _FEWEST_SAMPLED:
        latest = islice(scan(store, newest_first=True, first=_SAMPLED), _SAMPLED)
        documents = [example.document for _, example, _ in latest]
    texts = (each.shown[:_SAMPLED_CHARACTERS] for each in documents)
    foreign = sum(is_foreign(likely_words(text)) for text in texts)
    if len(documents) < _FEWEST_SAMPLED or 2 * foreign <= len(documents):
        return None
    return (
        f"the encoder knows only English, but {foreign} of the latest {len(documents)} messages "
        "are in other languages: run `bayestream rebuild --encoder multilingual`"
    )


def _warnings(store: RedisStore, head: Head, report: Status) -> list[str]:
    info, queue, quality = host.info(store), report["queue"], report["quality"]
    warnings = [safety.refusal(info), *safety.warnings(info), head.state.quality.drift()]
    warnings.append(_language_warning(store, head))
    warnings += [burst["warning"] for burst in report["bursts"]]
    warnings += [
        f"worker {name} cannot serve this model: {why}"
        for name, why in presence.troubles(store).items()
    ]
    if count := report["unfinished"]["erasing"]:
        warnings.append(
            f"an erase of {counted(count, 'id')} has not finished, so some of that data is still "
            "there: run `bayestream erase`"
        )
    warnings += [
        f"the seeding of {name!r} has not finished. If it has stopped, seed the file again, or "
        "keep what there is with `bayestream dismiss` and its name"
        for name in report["unfinished"]["seeding"]
    ]
    warnings += stream_warnings(store, queue)
    if report["teacher"] and (missed := report["teacher"]["missed"]):
        warnings.append(
            f"the teacher missed {counted(missed, 'message')}, which newer ones pushed out first: "
            "keep it running, or raise its --budget, its --concurrency or --keep-predictions"
        )
    if quality["estimate"]["basis"] == "chosen" and quality["estimate"]["labels"]:
        warnings.append(
            "live accuracy rests on labels that people chose to give, so it may be far too low: "
            "label the audit items of `bayestream review` for a true figure"
        )
    warnings.append(quality["unmet_target"])
    warnings += [
        f"a new topic: {counted(topic['size'], 'recent message')} are like each other and unlike "
        f"the examples, and the model is unsure of them ({', '.join(topic['words'])}). "
        f"See `{command(store.name, 'topics')}`"
        for topic in report["new_topics"]
    ]
    return list(filter(None, warnings))


def status(store: RedisStore, reuse: float) -> Status:
    """Also works before the first write, when there may already be a queue."""

    def read() -> tuple[Head, Audit]:
        return (head := store.current()), read_audit(store, head)

    head, audit = store.retrying(read)
    state, today = head.state, figures_of_today(store, head, audit, reuse)
    labels = dict(sorted(state.labels().items()))
    report: Status = {
        "model": store.name,
        "exists": head.exists,
        "kind": head.settings.kind,
        "format": head.format,
        "documents": state.totals.documents,
        "vocabulary": state.totals.vocabulary,
        "labels": {
            name: {"documents": label.documents, "words": label.words}
            for name, label in labels.items()
        },
        "kept_examples": state.examples,
        "backlog": state.backlog.rows,
        "labelling": today.labelling,
        "new_topics": today.new_topics,
        "settings": asdict(head.settings),
        "subject_names": Schema.of(head).spellings,
        "memory": host.memory(store, labels),
        "queue": streams.figures(store),
        "quality": quality_report(store.name, head, audit.judged_as(today.audit)),
        "machines": machine_reports(store, head, audit),
        "teacher": teacher_status(store),
        "bursts": suspect_bursts(store, state),
        "unfinished": {"erasing": erasures.abandoned(store), "seeding": state.unfinished_seeds},
        "can_be_improved": state.word_rules < newest_rules(head.settings)
        and head.settings.kind != "classic",
        "server": host.location(store),
        "warnings": [],
    }
    report["warnings"] = _warnings(store, head, report)
    return report


def add_metrics(store: RedisStore, metrics: Metrics) -> None:
    """A worker's metrics, but of the whole model."""
    state, queue, monitor = (
        store.current().state,
        streams.figures(store),
        Monitor(store.name, metrics),
    )
    monitor.record(Counter(queue["messages"]) + Counter(queue["direct"]))
    gauges = {name: queue[name] for name in metrics.gauges.keys() & queue.keys()}
    monitor.gauge(
        gauges | {"live_accuracy": state.quality.recent_accuracy, "serving": bool(queue["workers"])}
    )
    monitor.show_bursts(suspect_bursts(store, state))


def dismiss(store: RedisStore, warning: int | str) -> None:
    """A burst goes by its id, and an unfinished seeding by its file's name."""

    def edit(change: Change) -> None:
        state = change.state
        bursts = [
            each for each in state.streaks.found if each.number and str(each.number) == str(warning)
        ]
        if not (bursts or warning in state.unfinished_seeds):
            raise InvalidInput(f"{warning!r} is no burst, and no unfinished file: see `status`")
        for streak in bursts:
            streak.is_dismissed = True
        state.unfinished_seeds = [name for name in state.unfinished_seeds if name != warning]
        change.frees_memory = True

    store.existing()
    store.update(edit)


def health(store: RedisStore) -> list[str]:
    """The workers of this host that serve the model. Raises if there is none."""
    here, model = presence.host_prefix(), store.name
    if workers := [name for name in presence.live_workers(store) if name.startswith(here)]:
        return workers
    for name, why in presence.troubles(store).items():
        if name.startswith(here):
            raise BayestreamError(f"worker {name} cannot serve {model}: {why}")
    raise BayestreamError(f"no worker on this host is serving {model}")
