"""The whole study from a table, as one call that needs no scene and so can run in a process of its own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from threadpoolctl import threadpool_limits

from AblationPredictorLib.cohort.record import PARAMETERS
from AblationPredictorLib.io.cohort_reader import read_cohort, uses_ecgs
from AblationPredictorLib.io.roles import SITE, find_roles
from AblationPredictorLib.settings import NETWORKS, Settings
from CardiacEPCore.io.table import Table
from CardiacEPCore.progress import Progress, in_worker, silent, span
from CardiacEPCore.runtime.torch_support import require_torch

if TYPE_CHECKING:
    from AblationPredictorLib.validation.study import Study


def _duration(seconds: float) -> str:
    return f"{seconds / 3600:.0f} hours" if seconds > 7200 else f"{max(seconds / 60, 1):.0f} min"


@dataclass(frozen=True)
class StudyJob:
    table: Table
    folder: Path | None
    outcome: str
    clinical: Sequence[str]
    settings: Settings
    checkpoints: Path | None = None

    @cached_property
    def _uses_ecgs(self) -> bool:
        return uses_ecgs(self.table, self.folder, self.clinical, self.settings)

    @property
    def trains_networks(self) -> bool:
        return self.settings.method in NETWORKS and self._uses_ecgs

    def run(self, progress: Progress = silent) -> Study:
        from AblationPredictorLib.validation.study import run_study

        reading = 0.6 if self._uses_ecgs else 0.1
        if self.trains_networks:
            require_torch("The residual network")
            reading = 0.02
        with threadpool_limits(1, "blas"):
            cohort = read_cohort(
                self.table, self.folder, self.outcome, self.clinical, self.settings, span(progress, 0, reading)
            )
        return run_study(cohort, self.settings, self.checkpoints, span(progress, reading, 1))

    def _network_fits(self) -> tuple[int, float]:
        require_torch("The residual network")
        from AblationPredictorLib.models.network_learner import count_fits, seconds_per_fit

        settings, table = self.settings, self.table
        site = find_roles(table, self.outcome, settings).headers.get(SITE)
        sites = len({name.casefold() for name in table.text(site) if name}) if site else 0
        rows = len(table) * (settings.folds - 2) // settings.folds
        return count_fits(settings, sites if sites > 1 else 0), seconds_per_fit(settings, rows)

    @in_worker
    def estimate(self) -> str:
        """Say how long the slow choices will take, if every row is included; '' if there are none."""
        settings, sentences = self.settings, []
        self.table.column(self.outcome)
        if settings.forests == "all":
            from AblationPredictorLib.models.forests import count_forests, seconds_per_forest

            count = count_forests(len(PARAMETERS) * self._uses_ecgs, len(self.clinical), settings)
            time = _duration(count * seconds_per_forest(len(self.table)))
            sentences.append(f"This grows up to {count:,} random forests, which takes roughly {time} here.")
        if self.trains_networks:
            count, seconds = self._network_fits()
            sentences.append(
                f"This trains up to {count:,} networks, which takes roughly {_duration(count * seconds)} here. "
                "If it is stopped, the same study goes on from the last finished network."
            )
        return " ".join(sentences)
