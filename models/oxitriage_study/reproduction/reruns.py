"""Reproduces the papers as far as public data allows, and lists each figure beside the published one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from oxitriage_models import load_model
from oxitriage_study.derivation.raihana import derive_raihana
from oxitriage_study.errors import StudyError
from oxitriage_study.patients.cohort import Cohort
from oxitriage_study.reproduction import brintz_recipe, dependence, gems
from oxitriage_study.statistics.discrimination import auc, compare_aucs
from oxitriage_study.statistics.newton import logit
from oxitriage_study.validation import validate
from oxitriage_workers.pool import ALL_CORES, Workers

# Brintz 2021, Table 2: the patient alone, with pre-test odds, and with the season.
_BY_SITE = {
    "kenya": (0.63, 0.65, 0.66),
    "mali": (0.75, 0.74, 0.78),
    "pakistan": (0.81, 0.81, 0.80),
    "india": (0.81, 0.84, 0.85),
    "gambia": (0.78, 0.89, 0.87),
    "mozambique": (0.77, 0.88, 0.90),
    "bangladesh": (0.95, 0.91, 0.93),
}
# Its Table 4: by gamma, the AUC with two densities and with one joint density.
_BY_DEPENDENCE = {
    -2.0: (0.725, 0.830),
    -1.0: (0.758, 0.828),
    -0.5: (0.824, 0.838),
    0.0: (0.838, 0.836),
    0.5: (0.836, 0.836),
    1.0: (0.831, 0.840),
    2.0: (0.810, 0.836),
}
_GEMS_CANDIDATES = "age_months,vomiting,muac_cm,blood_in_stool,breastfed,resp_rate,temp_c"


@dataclass(frozen=True)
class Figure:
    name: str
    published: float
    ours: float


@dataclass(frozen=True)
class Rerun:
    title: str
    same_data: bool
    """If not, the published figures are only for orientation."""
    note: str
    figures: tuple[Figure, ...]


def _find(folder: Path, name: str) -> Path | None:
    """In the folder, or up to two levels under it."""
    return next((path for depth in range(3) for path in sorted(folder.glob("*/" * depth + name))), None)


def _brintz(folder: Path) -> Iterator[Rerun]:
    visits, weather = gems.read_gems(folder)
    later = ~visits["is_training"].to_numpy()
    parts, is_viral = (
        brintz_recipe.components(visits, weather)[later],
        visits["viral_only"].to_numpy()[later] == 1,
    )
    patient = parts["loglr_patient"].to_numpy()
    scores = {
        "patient": patient,
        "with pre-test odds": patient + logit(parts["pretest_p"].to_numpy()),
        "with season": patient + parts["loglr_season"].to_numpy(),
    }
    figures = [Figure("children held out", 681, int(later.sum()))]
    figures += [
        Figure(f"AUC, {name}", published, auc(score, is_viral))
        for (name, score), published in zip(scores.items(), (0.809, 0.839, 0.830), strict=True)
    ]
    test = compare_aucs(scores["with pre-test odds"], patient, is_viral)
    figures.append(Figure("DeLong's p, pre-test odds against the patient alone", 0.01, test.p))
    yield Rerun(
        "Brintz 2021: viral diarrhoea in GEMS", True, "Each site's last 20% of visits.", tuple(figures)
    )

    sites = visits["site"].to_numpy()[later]
    by_site = (
        Figure(f"{site.title()}, {name}", published, auc(score[sites == site], is_viral[sites == site]))
        for site, row in _BY_SITE.items()
        for (name, score), published in zip(scores.items(), row, strict=True)
    )
    yield Rerun(
        "Brintz 2021, Table 2: AUC by site",
        True,
        "Two of Mali's cells look swapped in the paper.",
        tuple(by_site),
    )


def _table_4(iterations: int, seed: int, workers: Workers) -> Rerun:
    task = partial(dependence.mean_aucs, iterations, seed)
    results = workers.map(
        task, _BY_DEPENDENCE, count=len(_BY_DEPENDENCE), label="Simulating", releases_gil=True
    )
    figures = (
        Figure(f"gamma {gamma:g}, {way}", published, ours)
        for (gamma, row), aucs in zip(_BY_DEPENDENCE.items(), results, strict=True)
        for way, published, ours in zip(("two densities", "one joint density"), row, aucs, strict=True)
    )
    note = f"The mean AUC of {iterations} simulated cohorts; the paper's are of 100."
    return Rerun("Brintz 2021, Table 4: two dependent tests", True, note, tuple(figures))


def _colubri(path: Path) -> Iterator[Rerun]:
    patients = pd.read_csv(path)
    columns = {"died": patients["died"], "age_years": patients["PatientAge"], "ct": patients["ct"]}
    cohort, ct = Cohort.of(columns, outcome="died"), patients["ct"]
    centre, deviation = float(ct.mean()), float(ct.std())
    described = (
        Figure("patients", 106, len(patients)),
        Figure("share who died, of known outcomes", 0.73, float(cohort.outcome.mean())),
        Figure("mean CT", 26.05, centre),
        Figure("standard deviation of CT", 6.00, deviation),
    )
    yield Rerun("Colubri 2019: the Kenema cohort", True, "The public data of Schieffelin 2014.", described)

    model = load_model("ebola", fit="minimal", scales={"ct": {"centre": centre, "per": deviation}})
    result = validate(cohort, model, thresholds=[0.5]).performance
    [at_half] = result.thresholds
    figures = (
        Figure("AUC", 0.82, result.auc.value),
        Figure("Brier score", 0.17, result.brier.value),
        Figure("accuracy", 0.74, float(np.mean((result.risks >= 0.5) == result.outcome))),
        Figure("sensitivity", 0.82, at_half.sensitivity.value),
        Figure("specificity", 0.61, at_half.specificity.value),
    )
    note = (
        f"Ours are on Kenema's {result.rows} patients with age, CT and outcome. The published ones are for "
        "the paper's other external cohort (GOAL, Table 4A): our copy of the paper lacks Kenema's Table 4B."
    )
    yield Rerun("Colubri 2019: the minimal model, validated externally", False, note, figures)


def _raihana(path: Path, resamples: int, seed: int, workers: Workers) -> Rerun:
    cohort = Cohort.of(pd.read_csv(path), outcome="admitted")
    result = derive_raihana(cohort, _GEMS_CANDIDATES, resamples=resamples, seed=seed, workers=workers)
    [at_quarter] = (
        at_threshold for at_threshold in result.performance.thresholds if at_threshold.threshold == 0.25
    )
    figures = (
        Figure("children", 3374, result.flow.rows),
        Figure("predictors chosen by BIC", 10, len(result.fitted.design.names)),
        Figure("AUC", 0.89, result.auc),
        Figure("AUC corrected for optimism", 0.87, result.auc_corrected or np.nan),
        Figure("Hosmer-Lemeshow p", 0.01, result.hosmer_lemeshow.p),
        Figure("sensitivity at 25%", 0.77, at_quarter.sensitivity.value),
        Figure("specificity at 25%", 0.87, at_quarter.specificity.value),
    )
    note = (
        "The paper's own data is not public. These are other children, all with diarrhoea, and there is no "
        f"SpO2. BIC chose {', '.join(result.fitted.design.names)}."
    )
    return Rerun("Raihana 2015: its methods, on admissions in GEMS", False, note, figures)


def reproduce(
    folder: Path, *, iterations: int = 100, resamples: int = 200, seed: int = 0, workers: Workers = ALL_CORES
) -> tuple[Rerun, ...]:
    """From `gems_core.csv` with `gems_weather.csv`, and `kgh_patients.csv`. Either may be absent."""
    if not (1 <= iterations <= 10_000 and resamples >= 1):
        raise StudyError("Take from 1 to 10,000 iterations, and at least one resample.")
    core, kenema = _find(Path(folder), "gems_core.csv"), _find(Path(folder), "kgh_patients.csv")
    if not (core or kenema):
        raise StudyError(f"{folder} holds neither gems_core.csv nor kgh_patients.csv.")
    skipped = Rerun("Brintz 2021 and Raihana 2015 on GEMS", True, "Skipped: there is no gems_core.csv.", ())
    try:
        reruns = [*(_brintz(core.parent) if core else [skipped]), _table_4(iterations, seed, workers)]
        note = "Skipped: there is no kgh_patients.csv."
        reruns += _colubri(kenema) if kenema else [replace(skipped, title="Colubri 2019", note=note)]
    except (KeyError, pd.errors.ParserError, pd.errors.EmptyDataError, UnicodeDecodeError) as error:
        raise StudyError(
            f"The files in {folder} are not as their authors published them: {error!r}."
        ) from None
    return (*reruns, *([_raihana(core, resamples, seed, workers)] if core else []))
