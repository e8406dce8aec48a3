"""A model, its queue and its live quality in one report."""

from dataclasses import asdict
from itertools import islice

from bayestream.encoders import knows_only_english
from bayestream.engine.snapshot import head_and_audit
from bayestream.operations.labelling.figures import figures_of_today
from bayestream.operations.machine_reports import machine_reports, teacher_status
from bayestream.operations.quality import quality_report
from bayestream.problems import messages, problem
from bayestream.results import Problem, Status
from bayestream.store.head import Head, newest_rules
from bayestream.store.redis import erasures, host, predictions
from bayestream.store.redis.examples import scan
from bayestream.store.redis.glance import glance_at
from bayestream.store.redis.store import RedisStore
from bayestream.stream.alerts import problems_of
from bayestream.stream.alerts.bursts import burst_reports, dismissed_burst_reports
from bayestream.stream.messages import Schema
from bayestream.text.english import is_foreign
from bayestream.text.parts import likely_words

_SAMPLED, _FEWEST_SAMPLED, _SAMPLED_CHARACTERS = 100, 20, 20_000


def _other_languages(store: RedisStore, head: Head) -> Problem | None:
    """By the latest kept predictions or, with too few of those, the latest examples."""
    if not (head.settings.encoder and knows_only_english(head.settings.encoder)):
        return None
    documents = [each.as_it_came.document for each in predictions.recent(store, _SAMPLED)]
    if len(documents) < _FEWEST_SAMPLED:
        latest = islice(scan(store, newest_first=True, first=_SAMPLED), _SAMPLED)
        documents = [example.document for _, example, _ in latest]
    texts = (each.shown[:_SAMPLED_CHARACTERS] for each in documents)
    foreign = sum(is_foreign(likely_words(text)) for text in texts)
    if len(documents) < _FEWEST_SAMPLED or 2 * foreign <= len(documents):
        return None
    return problem("other_languages", model=store.name, count=foreign, messages=len(documents))


def status(store: RedisStore, reuse: float) -> Status:
    """Also works before the first write, when there may already be a queue."""
    head, audit = head_and_audit(store)
    state, today = head.state, figures_of_today(store, head, audit, reuse)
    labels = dict(sorted(state.labels().items()))
    glance, judged = glance_at(store), audit.judged_as(today.audit)
    problems = problems_of(store, head, judged, glance)
    if languages := _other_languages(store, head):
        problems.append(languages)
    problems += [
        problem("new_topic", model=store.name, size=topic["size"], words=topic["words"])
        for topic in today.new_topics
    ]
    return {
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
        "queue": glance.queue,
        "quality": quality_report(store.name, head, judged, store.answer_log()),
        "machines": machine_reports(store, head, audit),
        "teacher": teacher_status(store),
        "bursts": burst_reports(store, state),
        "dismissed_bursts": dismissed_burst_reports(store, state),
        "unfinished": {"erasing": erasures.abandoned(store), "seeding": state.unfinished_seeds},
        "can_be_improved": state.word_rules < newest_rules(head.settings)
        and head.settings.kind != "classic",
        "server": host.location(store),
        "warnings": messages(problems),
        "problems": problems,
    }
