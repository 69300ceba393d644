"""The subcommands of the home module."""

from argparse import ArgumentParser
from dataclasses import dataclass
from pathlib import Path

from CardiacEPCore.runtime.command import Command
from CardiacEPCore.settings import BaseSettings, setting
from CardiacEPSuiteLib.settings import PictureSettings, ReportSettings


@dataclass(frozen=True)
class BatchSettings(BaseSettings):
    jobs: int | None = setting(
        None, "How many cases run at once; if not set, one per core as far as memory allows", minimum=1, maximum=1024
    )
    scheduler: str = setting("", "The address of your Dask scheduler, whose workers see the same folders")
    outcome: str = setting(
        "", "The column by which the cohort's maps are split; if not set, one that says yes or no of a recurrence"
    )
    common_threshold: float | None = setting(
        None,
        "The fibrosis threshold at which all scans are also compared; if not set, the highest that any scan got",
        minimum=0.8,
        maximum=2,
    )
    carry: str = setting(
        "", "Columns to copy to the cohort's table although they could identify a patient, with commas between them"
    )


def image_arguments(parser: ArgumentParser, name: str) -> None:
    add = parser.add_argument
    add(name, type=Path, metavar="FILE", help="A surface or segmentation of the left atrium, to join the maps to")
    add("--image-label", metavar="NAME", help="The atrium's segment or label in it, if that is open")
    add("--image-cuts", type=Path, metavar="FILE", help="Its cuts, such as an earlier run's image_cuts.mrk.json")


def _scene(parser: ArgumentParser) -> None:
    parser.add_argument("scene", type=Path, metavar="SCENE", help="A saved scene (.mrb) with the modules' results")
    image_arguments(parser, "--image")
    parser.add_argument(
        "--accept-registration", action="store_true", help="Vouch for each map's pose, even a doubtful one"
    )


def _manifest(parser: ArgumentParser) -> None:
    parser.add_argument(
        "manifest", type=Path, metavar="MANIFEST", help="A table with a row of files and settings per case"
    )


BATCH = Command(
    "batch", "Analyse a cohort, or resume one", "CardiacEPSuiteLib.batch.cohort:run", _manifest, BatchSettings
)
COMMANDS = (
    Command(
        "report", "Joint analyses and the case report of a scene", "CardiacEPSuiteLib.jobs:case", _scene, ReportSettings
    ),
    BATCH,
    Command("demo", "Run everything on the generated patient", "CardiacEPSuiteLib.jobs:demo", None, PictureSettings),
)
