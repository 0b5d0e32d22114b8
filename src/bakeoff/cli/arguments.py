"""The parser of the command line, made from the commands and the options."""

import argparse
import inspect
import re
from typing import Any, Literal, NoReturn, get_args, get_origin

from bakeoff.cli.command import Command, tell
from bakeoff.cli.commands import COMMANDS
from bakeoff.errors import InputError, nearest
from bakeoff.notes import Note, flag
from bakeoff.options import Options, flag_of, usage_of
from bakeoff.version import __version__

EXAMPLE = """\
example:
  bakeoff run customers.csv --target churned --confirm

exit status: 0 done, 1 the run or the check failed, 2 input refused, 130 interrupted"""


class KeepLastValue(argparse.Action):
    """Keep an option's last value, as argparse does, and warn when that overrides a different one."""

    def __call__(self, parser: Any, namespace: argparse.Namespace, value: Any, option: str | None = None) -> None:
        earlier = getattr(namespace, self.dest, value)
        if option and earlier != value:
            name = option.removeprefix("--")
            message = f"{option} takes one value, so {flag(name, earlier)} is ignored in favour of {value!r}."
            if self.metavar == "COL":
                message += f" {earlier!r} may then be used as a feature: leave it out with {flag('drop', earlier)}."
            note = Note.warning("ignored_options", message)
            tell([note])
            if "notes" in namespace and self.dest in Options.model_fields:
                namespace.notes = (*namespace.notes, note)
        setattr(namespace, self.dest, value)


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today would break when an option is added.
        super().__init__(allow_abbrev=False, argument_default=argparse.SUPPRESS, **settings)
        for action in (None, "store"):
            self.register("action", action, KeepLastValue)

    def error(self, message: str) -> NoReturn:
        remedy = f"See: {self.prog} --help"
        if unknown := re.match(r"unrecognized arguments: (--[\w-]+)", message):
            flags = _every_flag()
            known = unknown[1] in flags
            message = f"{unknown[1]} does not apply to this command" if known else f"there is no option {unknown[1]}"
            remedy = "See the command's --help." if known else nearest(unknown[1], flags)
        raise InputError(f"{message[0].upper()}{message[1:]}.", remedy)


def parser() -> Parser:
    top = Parser(
        prog="bakeoff",
        description="Fair comparison of machine-learning models on tables.",
        epilog=EXAMPLE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    top.add_argument("--version", action="version", version=f"bakeoff {__version__}")
    commands = top.add_subparsers(dest="command", metavar="COMMAND", title="commands")
    for command in COMMANDS:
        prog = f"bakeoff {command.name}"
        usage = f"{prog} {command.usage} [options]"
        sub = commands.add_parser(
            command.name, help=command.summary, description=command.summary, usage=usage, prog=prog
        )
        _add_arguments(sub, command)
        _add_options(sub, command)
        # The warnings about flags that were given twice go to a command that asks for them.
        if "notes" in inspect.signature(command.function).parameters:
            sub.set_defaults(notes=())
    return top


def _add_arguments(sub: argparse.ArgumentParser, command: Command) -> None:
    for argument in command.arguments:
        sub.add_argument(argument.name, **argument.settings)
    if command.alternatives:
        alternatives = sub.add_mutually_exclusive_group()
        for argument in command.alternatives:
            alternatives.add_argument(argument.name, **argument.settings)


def _add_options(sub: argparse.ArgumentParser, command: Command) -> None:
    """Add the options that name this command. Their values stay text, for Options to check as it does in Python."""
    groups: dict[str, Any] = {}
    for name, field in Options.model_fields.items():
        usage = usage_of(name)
        if command.name not in usage.commands:
            continue
        if usage.group not in groups:
            groups[usage.group] = sub.add_argument_group(usage.group)
        default, words = command.defaults.get(name, field.default), (field.description or "").replace("%", "%%")
        settings: dict[str, Any] = {"action": "store_true"}
        if field.annotation is not bool:
            repeated = isinstance(default, tuple | dict)
            settings = {"action": "append" if repeated else "store", "metavar": value_name(name)}
            words += "" if repeated or default is None else f" Default: {default}."
        groups[usage.group].add_argument(flag_of(name), help=words, **settings)


def value_name(option: str) -> str | None:
    """Say what --help calls an option's value: its choices, or else the name that it declares."""
    annotation = Options.model_fields[option].annotation
    for kind in (annotation, *get_args(annotation)):
        if get_origin(kind) is Literal:
            return "|".join(get_args(kind))
    return usage_of(option).value


def _every_flag() -> list[str]:
    own = [argument.name for command in COMMANDS for argument in (*command.arguments, *command.alternatives)]
    return [*map(flag_of, Options.model_fields), *(name for name in own if name.startswith("--"))]
