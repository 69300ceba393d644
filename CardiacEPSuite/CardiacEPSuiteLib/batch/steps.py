"""The steps of a case. Each is a module's own subcommand, so a manifest's columns are that subcommand's options."""

from argparse import Action, ArgumentParser, Namespace
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from CardiacEPCore.errors import InputError
from CardiacEPCore.runtime.command import Command
from CardiacEPCore.settings import Setting
from CardiacEPSuiteLib.cli import commands
from CardiacEPSuiteLib.commands import image_arguments
from CardiacEPSuiteLib.settings import Settings

AFTER = "_after"
# In a manifest, `image` is the LGE scan.
_IMAGE = partial(image_arguments, name="--imaged-atrium")
_JOINT = Command("joint", "The joint analyses, which end every case", "", _IMAGE, Settings)


@dataclass(frozen=True)
class Option:
    """An input or a setting of a step."""

    dest: str
    names: tuple[str, ...]
    default: Any
    setting: Setting
    """How its cell is read."""
    is_file: bool = False
    is_main: bool = False
    """The step runs for the cases that give one of these."""
    required: bool = False
    is_setting: bool = False
    """Its column holds for both phases, unless there is another for after ablation."""
    count: int = 1
    """How many numbers its cell holds, as the three of a point do."""


@dataclass(frozen=True)
class Step:
    subcommand: str
    inputs: tuple[tuple[str, ...], ...]
    """The column names of the subcommand's positional arguments."""
    after_ablation: bool = False

    @property
    def name(self) -> str:
        return self.subcommand + AFTER * self.after_ablation

    @property
    def command(self) -> Command:
        return next(command for command in (*commands(), _JOINT) if command.name == self.subcommand)

    @cached_property
    def options(self) -> list[Option]:
        parser, command = ArgumentParser(add_help=False), self.command
        if command.arguments:
            command.arguments(parser)
        positional = [action for action in parser._actions if not action.option_strings]
        names = dict(zip(positional, self.inputs, strict=True))
        settings = command.settings.declared().values() if command.settings else ()
        return [
            *(_argument(action, names.get(action)) for action in parser._actions),
            *(
                Option(item.name, (item.option.lstrip("-"), item.name), item.default, item, is_setting=True)
                for item in settings
            ),
        ]

    def arguments(self, given: Mapping[str, Any]) -> Namespace:
        """Return what the command line would have made of these values. `stated` lists those that were given."""
        for option in self.options:
            if option.required and option.dest not in given:
                column = option.names[0] + AFTER * self.after_ablation
                raise InputError(f"The case has no {column!r}, which {self.subcommand} needs. Fill in that column.")
        values = {option.dest: given.get(option.dest, option.default) for option in self.options}
        return Namespace(**values, stated=tuple(given))


def _argument(action: Action, names: tuple[str, ...] | None) -> Option:
    kind = bool if action.nargs == 0 else int if action.type is int else float if action.type is float else str
    cell = Setting(action.dest, kind, True, None, "", "", None, None, tuple(action.choices or ()), False, "", "")
    spellings = names or tuple(option.lstrip("-") for option in action.option_strings)
    count = action.nargs if isinstance(action.nargs, int) and action.nargs else 1
    is_file = action.type is Path
    return Option(action.dest, spellings, action.default, cell, is_file, bool(names), action.required, count=count)


_SCAN = (("lge", "lge mri", "scan", "image"), ("cavity", "mask"))
_MAP = (("surface", "export", "mesh"), ("points",))
JOINT = Step(_JOINT.name, ())
STEPS = (
    Step("fibrosis", _SCAN),
    Step("lat", _MAP),
    Step("laao", (("atrium",),)),
    Step("ecg", (("ecg",),)),
    Step("atrial-ecg", (("atrial_ecg",),)),
    Step("fibrosis", _SCAN, after_ablation=True),
    Step("lat", _MAP, after_ablation=True),
    Step("ecg", (("ecg",),), after_ablation=True),
    Step("atrial-ecg", (("atrial_ecg",),), after_ablation=True),
    JOINT,
)
