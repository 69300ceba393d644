"""The `cardiac-ep` command line. It imports nothing heavy until a subcommand runs."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from CardiacEPCore import NOTICE, __version__
from CardiacEPCore.errors import Cancelled, InputError
from CardiacEPCore.runtime.command import Command
from CardiacEPCore.runtime.processes import PACKAGES, collect_garbage_seldom
from CardiacEPCore.settings import Setting

BAD_INPUT, FAILED, INTERRUPTED = 2, 1, 130


def commands() -> list[Command]:
    modules = [f"{package}.commands" for package in (*PACKAGES[1:], PACKAGES[0])]
    return [command for name in modules for command in import_module(name).COMMANDS]


def _add_setting(group: argparse._ArgumentGroup, setting: Setting) -> None:
    default = "" if setting.default in (None, "") else f" [{setting.default}]"
    text = (setting.description + default).replace("%", "%%")
    if setting.kind is bool:
        action = argparse.BooleanOptionalAction
        group.add_argument(setting.option, dest=setting.name, default=setting.default, help=text, action=action)
    else:
        group.add_argument(
            setting.option,
            dest=setting.name,
            default=setting.default,
            help=text,
            type=setting.kind,
            choices=setting.choices or None,
            metavar=None if setting.choices else "TEXT" if setting.kind is str else "N",
        )


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("cardiac-ep", description=f"Cardiac electrophysiology from files. {NOTICE}")
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(required=True, metavar="SUBCOMMAND")
    for command in commands():
        subparser = subparsers.add_parser(command.name, help=command.help, description=command.help)
        subparser.set_defaults(command=command)
        if command.arguments:
            command.arguments(subparser)
        subparser.add_argument("--out", type=Path, required=True, metavar="DIR", help="Folder for the results")
        groups = [subparser.add_argument_group(title) for title in ("settings", "advanced settings")]
        for setting in command.settings.declared().values() if command.settings else ():
            _add_setting(groups[setting.advanced], setting)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = make_parser().parse_args(argv)
    if argv is None:
        collect_garbage_seldom()
    from CardiacEPSuiteLib.runner import run_in_terminal

    try:
        run_in_terminal(args.command, args)
    except (InputError, OSError) as error:
        print(f"cardiac-ep: {error}", file=sys.stderr)
        return BAD_INPUT if isinstance(error, InputError | FileNotFoundError | PermissionError) else FAILED
    except (Cancelled, KeyboardInterrupt):
        print("cardiac-ep: cancelled; earlier results are as they were.", file=sys.stderr)
        return INTERRUPTED
    return 0
