"""Labels that come after their message's answer, and so may have been given because of it."""

from bayestream.engine.draft import Draft
from bayestream.model.kinds.base import Kind, Scores
from bayestream.model.labels import NO_LABEL


def note_probabilities(draft: Draft, kind: Kind, scores: Scores) -> None:
    """`scores` are by lesson."""
    late = {
        place: (note.given, note.answer)
        for place, note in enumerate(draft.notes)
        if note.given and note.answer and note.answer.best
    }
    if not (late and kind.is_ready()):
        return
    log = scores.log[:, list(late)]
    labels = [given.label for given, _ in late.values()]
    answers = [draft.names.current(kept.given or NO_LABEL) for _, kept in late.values()]
    columns = (answers, kind.probabilities_of(log, answers), kind.probabilities_of(log, labels))
    for (given, _), answer, of_answer, of_label in zip(late.values(), *columns, strict=True):
        given.answer, given.answer_probability, given.probability = answer, of_answer, of_label
