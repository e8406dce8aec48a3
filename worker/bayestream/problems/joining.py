"""Adding to a problem on its way up to the caller."""

from bayestream.results import Problem


def followed_by(found: Problem, addition: Problem) -> Problem:
    """The same problem and code, with one more sentence and that sentence's values."""
    return {
        **addition,
        **found,
        "message": f"{found['message'].rstrip('.')}. {addition['message']}",
        "page_message": f"{found['page_message'].rstrip('.')}. {addition['page_message']}",
    }
