"""The teacher."""

from bayestream.problems.templates import Wording

_ANSWERED = "the endpoint answered {status}"
_RUN_AGAIN = ". Nothing is lost: run this again"
_STOPPED = "the teacher has stopped, with {count:counted message} waiting"
_ADMIN = ". An admin can start it again"
_START = ". Start `bayestream teacher{model:-m}` again, or this warning ends after a week"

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
    # A call. These also reach the page, as the cause of a warning.
    "endpoint_refused": Wording(_ANSWERED),
    "endpoint_refused.in_the_body": Wording(_ANSWERED + ", but with an error in place of a reply"),
    "endpoint_refused.key": Wording(
        _ANSWERED, cli=": set {variable} to a key that it accepts", page=", and refused the key"
    ),
    "endpoint_refused.withheld_key": Wording(
        _ANSWERED,
        cli=": set {variable} to a key that it accepts. {kept} is sent only to OpenAI, over HTTPS",
        page=", and wants a key",
    ),
    "endpoint_refused.not_found": Wording(
        _ANSWERED,
        cli=": check the name in --llm, and that --endpoint is the server's base, "
        "often ending in /v1",
        page=", so its address or the LLM's name is wrong",
    ),
    "endpoint_refused.method": Wording(
        _ANSWERED,
        cli=": --endpoint must be the server's base, which often ends in /v1",
        page=", so its address is wrong",
    ),
    "endpoint_refused.redirection": Wording(
        _ANSWERED + ", a redirection", cli=": give its target as --endpoint"
    ),
    "endpoint_refused.forbidden": Wording(_ANSWERED + ", so the key may not use this LLM"),
    "endpoint_refused.credit": Wording(_ANSWERED + ", as the account has no credit left"),
    "endpoint_timeout": Wording(
        "the endpoint did not answer", cli=" within --timeout", page=" in time"
    ),
    "endpoint_unreachable": Wording("the endpoint cannot be reached"),
    "endpoint_unreadable": Wording("the endpoint's reply is not a chat completion"),
    "function_failed": Wording("the function raised {error}", cli=" in {file}, line {line}"),
    "function_failed.call": Wording(
        "the function raised {error}", cli=" when called as NAME(text, labels)"
    ),
    "function_timeout": Wording(
        "the function did not return", cli=" within --timeout", page=" in time"
    ),
    "unusable_reply.too_long": Wording(
        "the prompt does not fit the LLM's context", cli=": raise that on its server"
    ),
    "unusable_reply.length": Wording(
        "the LLM ran out of tokens before it had answered",
        cli=": raise its server's context or limit on replies, or choose an --llm that thinks less",
    ),
    "unusable_reply.error": Wording("the LLM's server broke off its reply with an error"),
    "unusable_reply.refused": Wording("the LLM or its server's filter refused the prompt"),
    "unusable_reply.unreadable": Wording(
        "the reply was not a label alone",
        cli=": an LLM must write only the JSON, and a function return a label, a list or None",
    ),
    "unusable_reply.unknown_label": Wording("the reply named a label that the model does not have"),
    # While it runs.
    "small_context": Wording(
        "a message does not fit the LLM's context, so long ones are shortened: "
        "raise the context on its server (for Ollama, OLLAMA_CONTEXT_LENGTH)"
    ),
    "teacher_retries.call": Wording("{cause}; trying again"),
    "teacher_retries.redis": Wording("{cause}. Trying again."),
    "teacher_gave_up": Wording(
        "{cause}. That happened again and again, last for the message {id}" + _RUN_AGAIN
    ),
    "teacher_gave_up.outage": Wording("{cause}, again and again" + _RUN_AGAIN),
    "other_teacher": Wording("another teacher serves this model; waiting until it stops"),
    "budget_spent": Wording(
        "the --budget of {budget:counted call} an hour is spent; waiting for up to an hour. "
        "A stop loses nothing"
    ),
    # What `status` says of it.
    "teacher_stopped": Wording(_STOPPED, cli=_START, page=_ADMIN),
    "teacher_stopped.why": Wording(_STOPPED + ", because {cause}", cli=_START, page=_ADMIN),
    "teacher_failing": Wording(
        "the teacher keeps trying, with {count:counted message} waiting, but {cause}"
    ),
}
