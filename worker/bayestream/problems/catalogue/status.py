"""What `status` and a worker warn of."""

from bayestream.problems.templates import Wording

_IDLE_GROUP = (
    "finished entries of the input, which stay in memory with their texts. {remedy}, or else "
    "remove it in Redis: XGROUP DESTROY {stream:shell} {argument:shell}"
)
_GOAL = "a precision of {target:.1%}, so the model {effect}"

WORDINGS = {
    # The server.
    "redis_too_old": Wording("Redis {version} is too old: use Redis 7.0 or later, or Valkey"),
    "eviction_policy": Wording(
        "the eviction policy {policy} can silently drop counts: set maxmemory-policy to noeviction"
    ),
    "persistence_off": Wording(
        "persistence (AOF) is off, so a restart of Redis loses labels: set appendonly yes"
    ),
    "disk_failing": Wording(
        "the disk of Redis is full or failing: the last {write} failed, and it may refuse writes. "
        "Free some space, or see the server's log"
    ),
    "disk_nearly_full": Wording(
        "the disk of the data folder is full or nearly so, with {megabytes:.0f} MB left: "
        "free some space"
    ),
    "memory_nearly_full": Wording(
        "Redis uses {share:.0%} of maxmemory, past which it refuses messages: "
        "raise it, or shrink or drop a model"
    ),
    # Workers and streams.
    "worker_trouble": Wording("worker {worker} cannot serve this model: {cause}"),
    "worker_trouble.health": Wording("worker {worker} cannot serve {model}: {cause}"),
    "no_worker": Wording(
        "messages are waiting, but no worker is running", cli=": start `bayestream worker`"
    ),
    "no_model": Wording(
        "messages are waiting for {model}, but there is no such model, and a worker's pattern "
        "makes none",
        cli=": `bayestream create{model:-m}` has them served, and `bayestream drop{model:-m}` "
        "deletes them",
    ),
    "no_worker.here": Wording("no worker is running on this host"),
    "no_worker.health": Wording("no worker on this host is serving {model}"),
    "lost_messages": Wording(
        "the input has lost {count:counted message} in all, trimmed or deleted before a worker had "
        "finished with them: keep a worker running, and raise or remove the producer's MAXLEN or "
        "XTRIM. This warning ends a day after the last loss"
    ),
    "lost_messages.log": Wording(
        "lost {count:counted message}, trimmed or deleted from the input before a worker had "
        "finished"
    ),
    "idle_group": Wording("the consumer group {group!r} holds back {held:,} " + _IDLE_GROUP),
    "idle_group.at_least": Wording(
        "the consumer group {group!r} holds back at least {held:,} " + _IDLE_GROUP
    ),
    "idle_group.acknowledge": Wording(
        "Have its readers acknowledge the {pending:,} that they took, and read on"
    ),
    "idle_group.catch_up": Wording("Have its readers catch up"),
    "dropped_predictions": Wording(
        "{count:,} predictions were dropped unread by their stream's bound"
    ),
    "dropped_dead_letters": Wording(
        "{count:,} dead letters were dropped unread by their stream's bound"
    ),
    "own_stream_as_input": Wording(
        "{stream} belongs to this model", cli="; --input is for other streams"
    ),
    "input_in_other_slot": Wording(
        "on Cluster the input must share the model's slot: put {{{model}}} in the stream's name, "
        "or name the model after the stream's hash tag"
    ),
    "no_input_yet": Wording("there is no stream {stream} yet; waiting for its first entry"),
    "input_gone": Wording("the input stream or its group is gone; creating it again"),
    "worker_retries": Wording("{cause} Trying again in {seconds:.2f} s."),
    "cannot_serve_metrics": Wording(
        "cannot serve metrics on {host}:{port}: {cause}. Choose another port."
    ),
    # Work that has not finished.
    "unfinished_erase": Wording(
        "an erase of {count:counted id} has not finished, so some of that data is still there",
        cli=": run `bayestream erase`",
    ),
    "unfinished_seeding": Wording(
        "the seeding of {file!r} has not finished. If it has stopped, ",
        cli="seed the file again, or keep what there is with `bayestream dismiss` and its name",
        page="upload it again",
    ),
    "teacher_missed": Wording(
        "the teacher missed {count:counted message}, which newer ones pushed out first: ",
        cli="keep it running, or raise its --budget, its --concurrency or --keep-predictions",
        page="an admin can keep it running, or let it make more calls",
    ),
    # The model's answers.
    "accuracy_fell": Wording(
        "accuracy fell from {before:.1%} to {now:.1%} over the last {labels} labels: "
        "the data has drifted, or recent labels are wrong"
    ),
    "accuracy_fell.corrections": Wording(
        "corrections have risen: the share of answers that nobody corrected fell from {before:.1%} "
        "to {now:.1%} over {answers:,} recent answers. The messages or their labels have changed, "
        "or recent labels are wrong"
    ),
    "unproven_target": Wording(
        "only mistakes get a label, so nothing recent shows that {target:.1%} of the answers are "
        "right. The threshold rests on earlier labels, and on the mistakes that were caught",
        cli=": label 100 audit items of `bayestream review{model:-m}` to set it afresh",
        page=". After 100 spot checks, those set it",
    ),
    "chosen_labels": Wording(
        "live accuracy rests on labels that people chose to give, so it may be far too low",
        cli=": label the audit items of `bayestream review` for a true figure",
        page=". Spot checks give the true figure",
    ),
    "unmet_target": Wording(
        "{cause}. The best that can be shown is {best:.0%}, on {answered:.0%} of {whole}",
        cli=": `bayestream configure{model:-m} --target-precision {best:g}`",
    ),
    "unmet_target.none_attainable": Wording("{cause}", cli=", or lower --target-precision"),
    "machine_disagrees": Wording(
        "even its surest answers disagree with the machine's labels too often for " + _GOAL + ". "
        "The machine's own mistakes count against it until people have labelled ",
        cli="the audit items of `bayestream review{model:-m}`",
        page="the spot checks in Review",
    ),
    "labels_disagree": Wording(
        "even its surest answers disagree with the labels too often for " + _GOAL + ". "
        "Some labels may be wrong",
        cli=": mend those that `bayestream suspects{model:-m}` lists",
    ),
    "only_corrections": Wording(
        "only mistakes get a label, and neither they nor earlier labels show " + _GOAL + ". "
        "The true precision is shown by ",
        cli="the audit items of `bayestream review{model:-m}`",
        page="the spot checks in Review",
    ),
    "too_few_labels": Wording(
        "too few labels show " + _GOAL + ". That takes {needed:,} sure answers, and "
        "{labels:,} answers have met a label so far: label more"
    ),
    "other_languages": Wording(
        "the encoder knows only English, but {count} of the latest {messages} messages are in "
        "other languages",
        cli=": run `bayestream rebuild{model:-m} --encoder multilingual`",
    ),
    "new_topic": Wording(
        "a new topic: {size:counted recent message} are like each other and unlike the examples, "
        "and the model is unsure of them ({words:listed})",
        cli=". See `bayestream topics{model:-m}`",
    ),
}
