"""Labels that look like a fault."""

from bayestream.problems.templates import Wording

WORDINGS = {
    "burst": Wording(
        "a burst of {labels:,} {what} {who}",
        cli=" since {since} goes against the model. "
        "If they are wrong, run: bayestream undo{model:-m} --burst {id}",
        page=" goes against the model",
    ),
    "burst.mapping": Wording(
        "{labels:,} {what} {who}",
        cli=" since {since} put one label in place of another, as a broken mapping would. "
        "If they are wrong, run: bayestream undo{model:-m} --burst {id}",
        page=" put one label in place of another, as a broken mapping would",
    ),
    # Labels and senders are users' text, which stays out of the log.
    "burst.log": Wording("a suspect burst of labels", cli="; see `bayestream status -m {model}`"),
    "nothing_to_dismiss": Wording(
        "{warning!r} is no burst, and no unfinished file", cli=": see `status`"
    ),
}
