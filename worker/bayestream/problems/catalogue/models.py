"""Making, configuring and judging a model, and calling it from Python."""

from bayestream.problems.templates import Wording

WORDINGS: dict[str, Wording] = {
    # For an error that a program or a front end words itself.
    "other": Wording("{cause}"),
    # Settings and other options.
    "wrong_type": Wording("{name} must be {wanted}, not {given}"),
    "out_of_range": Wording("{name} must be a number from {least:g} to {most:g}, not {value}"),
    "out_of_range.whole": Wording("{name} must be a whole number from {least} to {most:,}"),
    "out_of_range.confidence": Wording("the minimum confidence must be from 0 to 1, not {value}"),
    "out_of_range.precision": Wording("target_precision must be from 0 (off) up to, but not, 1"),
    "out_of_range.labels": Wording("labels must list from 2 to {most:,} (max_labels) names"),
    "out_of_range.holdout": Wording("--holdout is a share between 0 and 1, such as 0.3"),
    "unknown_setting": Wording("there is no setting {name!r}; there are {known:listed}"),
    "unknown_kind": Wording("kind must be {others:listed} or {last}, not {kind!r}"),
    "setting_of_other_kind.encoder": Wording("encoder belongs to semantic models; {kind} has none"),
    "setting_of_other_kind.alpha": Wording(
        "alpha belongs to classic models; {kind} has no such setting"
    ),
    "window_needs_texts": Wording("a window needs the texts that it will subtract: keep text"),
    "unnamed_machine": Wording("a machine needs a name: the `by` of its labels"),
    "too_many_fields": Wording("a model has at most {most} fields and attributes"),
    "invalid_field_name": Wording("{name!r} cannot name a field: use 1 to 64 characters, and no ="),
    "invalid_field_name.taken": Wording(
        "{name!r} has another meaning, so cannot be a field or attribute"
    ),
    # Making and changing a model.
    "label_is_alias.listed": Wording("{label!r} is now called {current!r}"),
    "unknown_label.threshold": Wording("the model has no label {label!r}", cli="; see `labels`"),
    "model_exists.name": Wording("there is a model named {model} already: choose another name"),
    "model_exists.settings": Wording(
        "model {model} already exists with other settings: ",
        cli="`configure`, `rebuild` or `drop` it, or choose another name",
        page="choose another name",
    ),
    "model_exists.setting": Wording(
        "model {model} exists with another ",
        cli="{setting:flag}: change it with `{command}`, or leave the flag out",
        page="setting for {setting}: an admin can change it with “bayestream {command}”",
    ),
    "setting_is_fixed": Wording(
        "{setting} is fixed when a model is created; ",
        cli="`rebuild` can change it",
        page="an admin can change it with “bayestream rebuild”",
    ),
    # Judging a model.
    "conflicting_options.no_holdout": Wording(
        "--{setting} goes with --holdout: a stored model has its own"
    ),
    "conflicting_options.sets_and_test": Wording(
        "one label and a set cannot be compared: leave --test out"
    ),
    "too_few_labels_to_try": Wording("the rows to learn from need at least two labels"),
    "labels_not_in_model": Wording(
        "the model lacks {count:counted label} of the file, such as {example!r}"
    ),
    "text_column_needed": Wording(
        "after that `create`, the first `seed` needs --text-column {column!r}"
    ),
    "rows_already_learned.some": Wording(
        "the model has learned {learned:,} of these {rows:counted row}, so the figures are "
        "for the other {others:,}"
    ),
    "rows_already_learned.all": Wording(
        "the model has learned all {rows:counted row}, so the figures say nothing about new "
        "messages: use --holdout 0.3, or a file that it has not learned"
    ),
    "rows_already_learned.perhaps": Wording(
        "the figures are too high if the file holds any of the {count:counted older example} "
        "that are not kept"
    ),
    "rows_already_learned.test": Wording(
        "the model has learned every row of the test file, so that can prove nothing: "
        "leave --test out, or give rows that it has not learned"
    ),
    # Workers.
    "invalid_condition": Wording("--where takes PATH=VALUE, not {given!r}"),
    "conflicting_options.no_input": Wording("--where and the --*-field flags go with --input"),
    "conflicting_options.pattern": Wording(
        "--input goes with models that are named in full, and {pattern} is a pattern"
    ),
    "invalid_size": Wording("--max-memory takes a size such as 500MB or 2GiB, not {given!r}"),
    "invalid_size.small": Wording(
        "--max-memory must be at least {least:,} bytes, and {given} is less: give it a unit, "
        "as in 500MB"
    ),
    "worker_polls": Wording(
        "Redis will not say which streams change, so the worker polls them, and a quiet model "
        "may answer late. It needs CLIENT TRACKING and SUBSCRIBE: {cause}"
    ),
    "worker_unheard": Wording(
        "the worker cannot write its heartbeat to bayestream:workers, so `status`, `health` and "
        "other workers will not see it: {cause}"
    ),
    "worker_trouble.log": Wording("cannot serve this model: {cause}"),
    "worker_trouble.looking": Wording("the worker cannot look for work, and keeps trying: {cause}"),
    # Named tokens.
    "invalid_token.name": Wording(
        "a token needs a name that can be printed: the `by` of its labels"
    ),
    "invalid_token.role": Wording("the role must be predict, label or admin, not {role!r}"),
    "invalid_token.models": Wording("a token needs a pattern of models; `*` is all"),
    "token_exists": Wording("there is a token named {name!r} already: `token revoke` it first"),
    "unknown_token": Wording("there is no token named {name!r}: see `token list`"),
    # Python, with asyncio and scikit-learn.
    "passed_over.log": Wording("{id!r} was passed over: {cause}"),
    "model_closed": Wording("the model was closed"),
    "invalid_targets.none": Wording("fitting requires y to be passed, but the target y is None"),
    "invalid_targets.sets": Wording(
        "y has sets of labels, and this was fitted on single ones: pass multi_label=True"
    ),
    "invalid_targets.count": Wording("there are {texts:,} texts and {labels:,} labels"),
    "too_many_labels.to_fit": Wording("there are {labels:,} labels; the limit is {limit:,}"),
}
