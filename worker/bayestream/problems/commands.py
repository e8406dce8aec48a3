"""Commands and flags, as a user can paste them."""

import shlex


def flag(setting: str) -> str:
    is_repeated = setting in ("fields", "attributes", "machines")
    return "--" + (setting[:-1] if is_repeated else setting).replace("_", "-")


def model_option(model: str) -> str:
    return "" if model == "default" else f" -m {shlex.quote(model)}"


def command(model: str, name: str, *words: str) -> str:
    return f"bayestream {name}{model_option(model)} {shlex.join(words)}".rstrip()


def undo_burst(model: str, burst: int) -> str:
    return command(model, "undo", "--burst", str(burst))
