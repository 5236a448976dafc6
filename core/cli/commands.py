"""Functions as commands: a parameter's annotation says how the command line spells it.

Typer does the same, but it loads pydantic and prepares every command, which is a quarter of a small job's time.
"""

import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, get_args, get_origin

import click

Help = str | Callable[[], str]
"""A function is called only when the help is shown."""


class Argument(NamedTuple):
    help: str
    metavar: str | None = None


class Option(NamedTuple):
    flag: str | None = None
    """By default it is the parameter's name, and a switch then has a `--no-` form too."""
    help: Help = ""
    metavar: str | None = None
    min: int | None = None
    envvar: str | None = None


class _Option(click.Option):
    describe: Help

    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        self.help = self.describe() if callable(self.describe) else self.describe
        return super().get_help_record(ctx)


def _parameter(parameter: inspect.Parameter) -> click.Parameter:
    kind, spelling = get_args(parameter.annotation)
    kind = get_args(kind)[0] if type(None) in get_args(kind) else kind
    is_list, is_required = get_origin(kind) is list, parameter.default is parameter.empty
    kind = get_args(kind)[0] if is_list else kind
    settings: dict[str, Any] = {"required": is_required, "metavar": spelling.metavar}
    settings["type"] = click.Path(path_type=Path, readable=False) if kind is Path else kind
    if not is_required and parameter.default is not None:
        settings["default"] = parameter.default
    if isinstance(spelling, Argument):
        return click.Argument([parameter.name], nargs=-1 if is_list else 1, help=spelling.help, **settings)
    name = parameter.name.replace("_", "-")
    flag = spelling.flag or (f"--{name}/--no-{name}" if kind is bool else f"--{name}")
    if kind is bool:
        settings["is_flag"] = True
    if spelling.min is not None:
        settings["type"] = click.IntRange(min=spelling.min)
    settings |= {"envvar": spelling.envvar, "show_envvar": True, "show_default": True}
    option = _Option([flag, parameter.name], multiple=is_list, **settings)
    option.describe = spelling.help
    return option


def command_of(name: str, function: Callable[..., None]) -> click.Command:
    def call(**values: object) -> None:
        lists = {key: list(value) or None for key, value in values.items() if isinstance(value, tuple)}
        try:
            function(**values | lists)
        except KeyboardInterrupt:  # click would exit with 1, and this is the usual code
            sys.exit(130)

    parameters = map(_parameter, inspect.signature(function).parameters.values())
    return click.Command(name, callback=call, params=list(parameters), help=inspect.getdoc(function))


class Commands(click.Group):
    """A command's options are prepared only when it is asked for."""

    def __init__(self, functions: list[Callable[..., None]], help: str) -> None:
        super().__init__(help=help, context_settings={"help_option_names": ["-h", "--help"]})
        self.functions = {each.__name__.removesuffix("_").replace("_", "-"): each for each in functions}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.functions)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return command_of(cmd_name, self.functions[cmd_name]) if cmd_name in self.functions else None
