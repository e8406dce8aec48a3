"""The teacher."""

from bayestream.problems.templates import Wording

_ANSWERED = "the endpoint answered {status}"
_RUN_AGAIN = ". Nothing is lost: run this again"

WORDINGS: dict[str, Wording] = {
    # Before it starts.
    "conflicting_options.teacher": Wording("give either --endpoint and --llm, or --function"),
    "conflicting_options.describe": Wording(
        "--describe is for an LLM; a function gets only the labels' names"
    ),
    "conflicting_options.backlog": Wording("give either --backlog or --drain"),
    "unnamed_machine.teacher": Wording("the teacher's labels need a name in --by"),
    "out_of_range.timeout": Wording("timeout must be above 0, and at most {most} seconds"),
    "llm_package_missing": Wording("an LLM needs the extra `llm`: pip install 'bayestream[llm]'"),
    "invalid_llm_key": Wording("{variable} goes in a header, so must be ASCII with no spaces"),
    "invalid_endpoint": Wording("--endpoint takes a URL, such as http://localhost:11434/v1"),
    "invalid_function.name": Wording(
        "--function takes MODULE:NAME, such as rules:label, not {name!r}"
    ),
    "invalid_function.import": Wording("cannot load {name}: {error}: {cause}"),
    "invalid_function.not_callable": Wording("{name} is not a function"),
    "sender_is_a_person": Wording(
        "{by!r} has given labels as a person: choose another --by or, if those are a "
        "machine's too, say so with `configure --machine`"
    ),
    "keeps_no_predictions": Wording(
        "this model keeps no predictions (--keep-predictions), so has none to ask"
    ),
    "no_labels_to_choose": Wording(
        "the teacher needs labels to choose from: "
        "run `bayestream configure{model:-m} --labels A,B,...`"
    ),
    "no_threshold": Wording(
        "with no threshold, the model declines almost nothing: "
        "run `bayestream configure{model:-m} --target-precision 0.95`"
    ),
    # A call.
    "endpoint_refused": Wording(_ANSWERED),
    "endpoint_refused.key": Wording(_ANSWERED + ": set {variable} to a key that it accepts"),
    "endpoint_refused.not_found": Wording(
        _ANSWERED + ": check the name in --llm, and that --endpoint is the server's base, "
        "often ending in /v1"
    ),
    "endpoint_refused.method": Wording(
        _ANSWERED + ": --endpoint must be the server's base, which often ends in /v1"
    ),
    "endpoint_refused.redirection": Wording(
        _ANSWERED + ", a redirection: give its target as --endpoint"
    ),
    "endpoint_refused.forbidden": Wording(_ANSWERED + ", so the key may not use this --llm"),
    "endpoint_refused.credit": Wording(_ANSWERED + ", as the account has no credit left"),
    "endpoint_timeout": Wording("the endpoint did not answer within --timeout"),
    "endpoint_unreachable": Wording("the endpoint cannot be reached"),
    "endpoint_unreadable": Wording("the endpoint's reply is not a chat completion"),
    "function_failed": Wording("the function raised {error} in {file}, line {line}"),
    "function_failed.call": Wording(
        "the function raised {error} when called as NAME(text, labels)"
    ),
    # While it runs.
    "teacher_retries.call": Wording("{cause}; trying again"),
    "teacher_retries.redis": Wording("{cause}. Trying again."),
    "teacher_gave_up": Wording("{cause}, again and again, last for the message {id}" + _RUN_AGAIN),
    "teacher_gave_up.outage": Wording("{cause}, again and again" + _RUN_AGAIN),
    "other_teacher": Wording("another teacher serves this model; waiting until it stops"),
    "budget_spent": Wording(
        "the --budget of {budget:counted call} an hour is spent; waiting for up to an hour. "
        "A stop loses nothing"
    ),
}
