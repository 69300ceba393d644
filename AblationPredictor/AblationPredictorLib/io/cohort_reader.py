"""From the user's table and ECG files to a study's cohort."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy  # It imports `scipy.stats`, which a prediction does not need, only on first use.

from AblationPredictorLib.cohort.cases import Case, Cohort
from AblationPredictorLib.cohort.clinical import Columns, is_known, is_text
from AblationPredictorLib.cohort.exclusions import Exclusion, Step
from AblationPredictorLib.cohort.outcomes import Outcomes, Status
from AblationPredictorLib.cohort.rules import Entry, FollowUp, by_papers_rule, follow_up_of
from AblationPredictorLib.io.cohort_table import CohortTable
from AblationPredictorLib.io.columns import codes_for_gaps, is_sex_column, read_clinical
from AblationPredictorLib.io.entries import check_rows, read_entries
from AblationPredictorLib.io.roles import (
    ALIASES,
    DIED,
    ECG_FILE,
    FOLLOW_UP,
    PATIENT,
    Roles,
    date_columns,
    find_roles,
    has_follow_up,
    is_follow_up_time,
)
from AblationPredictorLib.io.sources import find_sources
from AblationPredictorLib.settings import CONSENSUS_BLANKING_DAYS, Settings
from AblationPredictorLib.synthetic import sample_number
from CardiacEPCore.arrays import AnyArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.io.study_columns import Moment, moment_of
from CardiacEPCore.io.table import Table
from CardiacEPCore.progress import Progress, silent, span

# More rows than this are no slips of the pen.
_NOTABLE_SHARE = 0.1
_MOSTLY_MISSING = 0.2
_SAME_AS_FOLLOW_UP = 0.99
# With staggered entry, an event comes sooner than another patient's last contact in about three pairs of four.
_EVENTS_SOONER = 0.55


def _barred(name: str) -> InputError:
    return InputError(
        f"{name!r} cannot be a clinical feature: it gives away the patient, the outcome or the length of follow-up."
    )


def _clinical(table: Table, names: Sequence[str], outcome: str, roles: Roles) -> dict[str, AnyArray]:
    barred = {outcome, *(roles[role] for role in (ECG_FILE, PATIENT, DIED, *FOLLOW_UP) if role in roles)}
    headers = list(dict.fromkeys(table.headers[table.column(name)] for name in names))
    for header in headers:
        if header in barred or is_follow_up_time(table, header, outcome):
            raise _barred(header)
    return {header: read_clinical(table, header) for header in headers}


def _refuse_follow_up_in_disguise(features: Columns, entries: Sequence[Entry]) -> None:
    contact, event = np.array([[entry.contact_days, entry.event_days] for entry in entries], float).T
    for name, values in features.items():
        for days in () if is_text(values) else (contact, np.fmin(contact, event), event):
            rows = np.isfinite(values + days)
            varied = len(np.unique(days[rows])) > 10 and np.ptp(values[rows])
            if varied and abs(scipy.stats.spearmanr(values[rows], days[rows]).statistic) > _SAME_AS_FOLLOW_UP:
                raise _barred(name)


def _follow_up(entry: Entry, roles: Roles, timed: bool, settings: Settings) -> FollowUp | Exclusion:
    if entry.marked:
        return Exclusion(Step.MARKED)
    if entry.outcome is not None and Moment.ABLATION in roles and entry.ablation is None:
        return Exclusion(Step.BAD_DATES, "There is no ablation date.")
    found = follow_up_of(entry, timed, settings.blanking_days)
    if isinstance(found, FollowUp) and settings.censoring == "paper":
        return by_papers_rule(found, settings.horizon_days)
    return found


def _one_row_each(cohort: Cohort) -> list[Case]:
    """Keep each patient's ECG that is nearest to the ablation."""
    kept: dict[str, int] = {}
    for row in sorted(cohort.included, key=lambda row: cohort.distances_days[row]):
        kept.setdefault(cohort.cases[row].patient, row)
    return [
        case
        if case.exclusion or kept[case.patient] == row
        else replace(case, record=None, exclusion=Exclusion(Step.NOT_NEAREST if case.record else Step.SECOND_ROW))
        for row, case in enumerate(cohort.cases)
    ]


def _untimed_cautions(table: Table, roles: Roles, cohort: Cohort) -> Iterator[str]:
    unused = [name for name in date_columns(table) if name not in roles.headers.values()]
    times = [name for name in table.headers if is_follow_up_time(table, name, cohort.outcome_name)]
    if times:
        yield (
            f"{', '.join(map(repr, times))} was not used, so patients with short follow-up count as free of the event. "
            "For a time-to-event study, give the columns 'days to event' and 'days to last contact'."
        )
    elif unused:
        yield (
            f"The dates in {', '.join(map(repr, unused))} were not used. For the rules on timing and follow-up, name "
            "the columns 'ablation date', 'event date' and 'last contact'."
        )
    elif cohort.dated:
        yield "The table has no dates of event and last contact, so outcomes count however long they took."


def _follow_up_cautions(roles: Roles, cohort: Cohort, settings: Settings) -> Iterator[str]:
    short = sum(case.exclusion is not None and case.exclusion.step is Step.SHORT_FOLLOW_UP for case in cohort.cases)
    if short:
        yield (
            f"The paper's rule left out {short} patients for short follow-up, but kept those with an event however "
            "recent their ablation. That overstates every risk: the time-to-event study does not."
        )
    outcomes = cohort.outcomes(cohort.included)
    if outcomes.days is None:
        return
    events, others = (outcomes.days[outcomes.status == status] for status in (Status.EVENT, Status.NO_EVENT))
    assumed = roles.one_time_column and moment_of(roles[Moment.EVENT]) is Moment.LAST_CONTACT
    comparable = assumed and min(len(events), len(others)) >= 10
    if comparable and scipy.stats.mannwhitneyu(others, events).statistic < _EVENTS_SOONER * len(events) * len(others):
        yield (
            f"{roles[Moment.EVENT]!r} was taken as the time to the event in those who had one, but theirs is no "
            "shorter than the others'. If it is their whole follow-up, the risk is too low: add 'days to event'."
        )
    early = outcomes.event & (outcomes.days <= CONSENSUS_BLANKING_DAYS)
    if not settings.blanking_days and early.any() and outcomes.reached_horizon.any():
        blanked = Outcomes(np.where(early, Status.NO_EVENT, outcomes.status), outcomes.days, outcomes.horizon_days)
        yield (
            f"{early.sum()} events came within {CONSENSUS_BLANKING_DAYS} days, and were counted. The 2024 consensus "
            "does not count recurrences in that blanking period: with the setting Blanking the risk is "
            f"{blanked.risk:.1%}, not {outcomes.risk:.1%}."
        )


def _row_cautions(cohort: Cohort, with_ecgs: bool) -> Iterator[str]:
    cases, rows = cohort.cases, cohort.included
    if not cohort.identified:
        others = "their ECGs are" if with_ecgs else "their values are"
        yield f"Nothing in the table identifies patients, so a patient's rows are linked only if {others} alike."
    sites = Counter(patient for patient, _ in {(case.patient, case.site) for case in cases if case.site})
    if (shared := sum(count > 1 for count in sites.values())) > _NOTABLE_SHARE * len(sites):
        yield (
            f"{shared} patient IDs occur at several sites, and each counts as one patient. If the sites number "
            "their patients separately, put the site in the ID."
        )
    steps = Counter(case.exclusion.step for case in cases if case.exclusion)
    for step in (Step.NO_OUTCOME, Step.BAD_DATES, Step.NO_VALUES, Step.NO_ECG, Step.UNUSABLE):
        # Dates are mostly missing for one kind of outcome, so even a few such rows shift the risk.
        if steps[step] > _NOTABLE_SHARE * len(cases) / (5 if step is Step.BAD_DATES else 1):
            yield f"{step}: {steps[step]} of {len(cases)} rows were left out, which may bias the figures."
    if steps[Step.BAD_CORRECTION]:
        yield f"{Step.BAD_CORRECTION}: {steps[Step.BAD_CORRECTION]} rows were left out. See the exclusions."
    if cohort.dated and cohort.age_years is not None and (ageless := int(np.isnan(cohort.age_years[rows]).sum())):
        yield f"{ageless} included patients have no age in the table or the ECG, and count as adults."
    for name, values in cohort.clinical.items():
        for code in codes_for_gaps(values[rows]):
            yield f"{name} is {code:g} in some rows, far from the others. If that means unknown, empty those cells."
        if (missing := int((~is_known(values[rows])).sum())) > _MOSTLY_MISSING * len(rows):
            yield f"{name} is missing in {missing} of {len(rows)} rows. The average stands in, which weakens it."


def _notes(entries: Sequence[Entry], cohort: Cohort, settings: Settings) -> Iterator[str]:
    if not cohort.dated:
        yield "The table has no dates of ablation or ECG, so no rule on age, timing or rhythm was applied."
    if years := [day.year for row in cohort.included if (day := entries[row].ablation)]:
        yield f"The ablations date from {min(years)} to {max(years)}."
    early = [entry for entry in entries if entry.outcome and 0 <= (entry.event_days or 0) <= settings.blanking_days]
    if cohort.horizon_days and settings.blanking_days and early:
        yield (
            f"{len(early)} events came in the blanking period. The table does not say what followed, so those "
            "patients' follow-up ends there: give their first event after it, if they had one."
        )


def uses_ecgs(table: Table, folder: Path | None, clinical: Sequence[str], settings: Settings) -> bool:
    given = table.has(*ALIASES[ECG_FILE]) or folder is not None
    if settings.method == "clinical" and not clinical:
        raise InputError("A study without ECGs needs clinical features. Choose some (--clinical).")
    if not given and not clinical:
        raise InputError(
            f"{table.name} has no column 'ecg'. Add the ECGs' paths or an ECG folder, or choose clinical features "
            "(--clinical) for a study without ECGs."
        )
    return given and settings.method != "clinical"


def read_cohort(
    table: Table,
    folder: Path | None,
    outcome: str,
    clinical: Sequence[str],
    settings: Settings,
    progress: Progress = silent,
) -> Cohort:
    """`folder` is where the table's relative ECG paths start; if it has none, the folder of ECGs to match by ID."""
    outcome = table.headers[table.column(outcome)]
    check_rows(table)
    roles = find_roles(table, outcome, settings)
    timed, with_ecgs = has_follow_up(table, roles), uses_ecgs(table, folder, clinical, settings)
    if settings.ecg_timing == "after" and not roles.dated:
        raise InputError(f"{table.name} has no column 'ablation date', so no ECG can be known to follow the ablation.")
    if settings.blanking_days and not timed:
        raise InputError(f"{table.name} does not say when the events came, so none can be blanked. Add their dates.")
    features = _clinical(table, clinical, outcome, roles)
    entries = read_entries(table, roles, outcome, dated=roles.dated, timed=timed)
    _refuse_follow_up_in_disguise(features, entries)
    sources, notes = find_sources(table, roles, entries, folder, span(progress, 0, 0.1)) if with_ecgs else (None, [])

    found = [_follow_up(entry, roles, timed, settings) for entry in entries]
    objections = {row: own for row, own in enumerate(found) if isinstance(own, Exclusion)}
    reader = CohortTable(table, roles, outcome, features, entries, sources, settings, roles.dated)
    cohort = reader.cohort(
        [own if isinstance(own, FollowUp) else None for own in found], objections, span(progress, 0.1, 1)
    )
    cohort = replace(
        cohort,
        cases=_one_row_each(cohort) if roles.dated else cohort.cases,
        units={name: table.unit(name) for name in features},
        horizon_days=settings.horizon_days if timed else None,
        generated=any(sample_number(entry.ecg) is not None for entry in entries),
    )
    on_time = _follow_up_cautions(roles, cohort, settings) if timed else _untimed_cautions(table, roles, cohort)
    cautions = [*cohort.cautions, *(() if is_sex_column(outcome) else on_time), *_row_cautions(cohort, with_ecgs)]
    if not with_ecgs and settings.method != "clinical":
        notes.append("The table has no column 'ecg' and no ECG folder was given, so this is a study without ECGs.")
    return replace(cohort, notes=[*notes, *_notes(entries, cohort, settings), *cohort.notes], cautions=cautions)
