"""Reaching Redis, and what is stored there."""

from bayestream.problems.templates import Wording

_CANNOT_USE = "cannot use Redis at {address}: {cause}. "
_NO_WRITES = "Redis refuses writes: "
_BAD_FOLDER = "cannot use the data folder {folder}: "
_OTHER_FOLDER = ". Set BAYESTREAM_HOME to another."
_SEE_LOG = "; see {log}: {last_line}"
_OPERATION = "the {operation} that is running on model {model}"


def _newer(how: str) -> Wording:
    return Wording(
        f"the model was made by a newer version ({how}): ",
        cli="upgrade Bayestream",
        page="an admin can upgrade Bayestream",
    )


WORDINGS = {
    # The URL. An `address` is one without its password and its options.
    "invalid_redis_url": Wording(
        "cannot understand {address}: use redis://[user:password@]host:port[/db], rediss://, "
        "unix:///path, redis+sentinel://host:port[,host:port]/service[/db] or "
        "redis+cluster://host:port[,host:port], and percent-encode any of / ? # @ in a password"
    ),
    "invalid_redis_url.no_sockets": Wording(
        "cannot use {address}, because Windows has no Unix sockets: use redis://host:port"
    ),
    "invalid_redis_url.option": Wording(
        "cannot use the option {option} of {address}: its name or value is wrong for this kind of "
        "URL. docs/reference/operations.md lists the options."
    ),
    "wrong_url_scheme.cluster": Wording(
        "{address} is a node of a Cluster: use redis+cluster://host:port, with no database."
    ),
    "wrong_url_scheme.sentinel": Wording(
        "{address} is a Sentinel: use redis+sentinel://host:port/SERVICE."
    ),
    "wrong_url_scheme.no_sentinel": Wording(
        "{address} is not a Sentinel: name the sentinels, or use redis://."
    ),
    # The connection. A `cause` is what Redis or its client said.
    "redis_unreachable.shard": Wording("the Cluster's node {node} does not answer."),
    "redis_unreachable": Wording(
        _CANNOT_USE,
        cli="Check the URL, and that the server is up.",
        page="Try again, or ask an admin to check that the server is up.",
    ),
    "redis_login_failed": Wording(
        _CANNOT_USE,
        cli="Check the user and password.",
        page="An admin can check the user and password that Bayestream has for it.",
    ),
    "too_many_connections.client": Wording(
        _CANNOT_USE,
        cli="Check max_connections in the URL: each thread needs a connection.",
        page="Try again, or ask an admin to raise max_connections in its URL.",
    ),
    "too_many_connections.server": Wording(
        _CANNOT_USE,
        cli="Check maxclients on the server.",
        page="Try again, or ask an admin to raise its maxclients.",
    ),
    # What Redis refuses.
    "redis_refused": Wording("Redis refused: {cause}"),
    "redis_rights_missing": Wording(
        "Redis refused: {cause}. ",
        cli="docs/reference/operations.md lists the rights.",
        page="An admin can give Bayestream the rights that it needs.",
    ),
    "redis_memory_full": Wording(
        "Redis is at maxmemory: ",
        cli="raise it, or shrink or drop a model.",
        page="an admin can raise it, or shrink or drop a model.",
    ),
    "read_only_replica": Wording(
        _NO_WRITES + "it is a read-only replica. ",
        cli="Use its primary, or wait for the failover to end.",
        page="Try again soon, and tell an admin if it lasts.",
    ),
    "too_few_replicas": Wording(
        _NO_WRITES + "it has fewer healthy replicas than min-replicas-to-write. ",
        cli="Bring a replica back.",
        page="An admin can bring a replica back.",
    ),
    "disk_failing.writes_refused": Wording(
        _NO_WRITES + "its disk is full or failing ({cause}). ",
        cli="Free some space, or see the server's log.",
        page="An admin can free some space.",
    ),
    "input_gone.refused": Wording("the stream or its group is gone: {cause}"),
    # The embedded server.
    "no_embedded_server": Wording(
        "the embedded server does not run on Windows. Start Redis 7 or Valkey elsewhere, such as "
        "in Docker or WSL, and set BAYESTREAM_URL to its address, such as redis://localhost:6379",
        cli=", or pass that as --url",
    ),
    "no_embedded_server.temporary": Wording(
        "the demo and temporary models need the embedded server, which does not run on Windows: "
        "run them in WSL"
    ),
    "invalid_idle_seconds": Wording("BAYESTREAM_IDLE_SECONDS must be a number"),
    "unusable_data_folder": Wording(_BAD_FOLDER + "{cause}" + _OTHER_FOLDER),
    "unusable_data_folder.shared": Wording(
        _BAD_FOLDER + "other users can write to it, which `chmod o-w` stops" + _OTHER_FOLDER
    ),
    "unusable_data_folder.shared_socket": Wording(
        _BAD_FOLDER + "{socket_folder} is not private to this user" + _OTHER_FOLDER
    ),
    "no_server_program": Wording(
        "no server to embed: ",
        cli="install Redis 7 or Valkey, or pass --url",
        page="an admin can install Redis 7 or Valkey",
    ),
    "no_server_program.for_folder": Wording(
        "{folder} was written by {program}, which is missing or older than 7.0: "
        "install it, or set BAYESTREAM_HOME to another folder"
    ),
    "embedded_server_failed": Wording("the embedded server stopped as it started" + _SEE_LOG),
    "embedded_server_failed.downgraded": Wording(
        "the embedded server stopped as it started. The folder was written by {program} {newest}, "
        "whose files the installed {installed} may be unable to read: install {newest} or later"
        + _SEE_LOG
    ),
    "embedded_server_failed.silent": Wording("the embedded server does not answer" + _SEE_LOG),
    "disk_failing.embedded": Wording(
        "the disk of {folder} is full or failing, so the embedded server could not store a write. "
        "Earlier ones are safe. ",
        cli="Free some space.",
        page="An admin can free some space.",
    ),
    "files_not_rewritten": Wording(
        "the files in {folder} could not be rewritten, so deleted data may remain in them: ",
        cli="free some space on the disk, or see server.log there",
        page="an admin can free some space on the disk, or see server.log there",
    ),
    # The stored model.
    "unknown_model": Wording(
        "there is no model named {model}",
        cli=": make it with `create` or `seed`, or see `models`",
        page=". Choose another in the list of models, where an admin also has “New model…”",
    ),
    "model_busy": Wording(
        "other writers kept model {model} busy for {seconds:g} s: try again",
        cli=", and see `status`",
    ),
    "operation_running": Wording("waiting for " + _OPERATION),
    "operation_running.gave_up": Wording(
        "gave up waiting for " + _OPERATION + ", and changed nothing"
    ),
    "operation_interrupted": Wording(
        "model {model} was dropped meanwhile, or Redis lost sight of this command; "
        "it changed nothing: ",
        cli="run it again",
        page="try again",
    ),
    "newer_version.format": _newer(
        "it is in storage format {format}, and this one reads up to {newest}"
    ),
    "newer_version.setting": _newer("it has the setting {setting!r}"),
    "newer_version.kind": _newer("it is of the kind {kind!r}"),
    "newer_version.state": _newer("{cause}"),
    "newer_version.word_rules": _newer("it splits words by the rules of version {rules}"),
    "newer_version.no_word_rules": Wording(
        "this version has no word rules {rules}: upgrade Bayestream"
    ),
    "damaged": Wording(
        "the model is damaged: {how}.",
        cli=" Run `status --check`, and restore it with `import --replace`.",
        page=" An admin can restore it from an export.",
    ),
}
