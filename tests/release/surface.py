"""The Python names and the command line, described as data."""

import dataclasses
import inspect

import typer.main

import bayestream
from tests.conftest import app


def _parameters(function):
    return [
        {"name": each.name, "kind": each.kind.name}
        | ({} if each.default is each.empty else {"default": repr(each.default)})
        for each in inspect.signature(function).parameters.values()
    ]


def python():
    functions, records = {}, {}
    for name in bayestream.__all__:
        value = getattr(bayestream, name)
        if inspect.isfunction(value):
            functions[name] = _parameters(value)
        if not inspect.isclass(value):
            continue
        for method, function in inspect.getmembers(value, inspect.isfunction):
            if not method.startswith("_"):
                functions[f"{name}.{method}"] = _parameters(function)
        if dataclasses.is_dataclass(value):
            functions[name] = _parameters(value)
            records[name] = [field.name for field in dataclasses.fields(value)]
    return {"names": bayestream.__all__, "functions": functions, "fields": records}


def _input(parameter):
    variables = parameter.envvar or []
    return {
        "required": parameter.required,
        "default": repr(parameter.default),
        "variables": [variables] if isinstance(variables, str) else list(variables),
        "is_flag": getattr(parameter, "is_flag", False),
        "repeats": parameter.multiple or parameter.nargs == -1,
        "type": parameter.type.name.removesuffix(" range"),
        "choices": list(getattr(parameter.type, "choices", [])),
        "min": getattr(parameter.type, "min", None),
        "max": getattr(parameter.type, "max", None),
    }


def commands(command=None, path="bayestream"):
    """For each command, its arguments by position and its flags by every spelling."""
    command = command or typer.main.get_command(app)
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    inputs = {f"argument {number}": _input(each) for number, each in enumerate(arguments, 1)}
    for option in command.params:
        if option.param_type_name == "option":
            for spellings in (option.opts, option.secondary_opts):
                for spelling in spellings:
                    inputs[spelling] = _input(option) | {"spellings": list(spellings)}
    found = {path: inputs}
    for name in command.list_commands(None) if hasattr(command, "list_commands") else ():
        found |= commands(command.get_command(None, name), f"{path} {name}")
    return found
