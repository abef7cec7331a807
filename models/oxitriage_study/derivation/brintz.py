"""Fits Brintz 2021's history, season and climate for a new site, and checks them on its later visits."""

import copy
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from oxitriage_models import Model, ModelError, load_model
from oxitriage_models.documents import Document
from oxitriage_models.post_test_odds import COMBINATIONS, PostTestOdds
from oxitriage_study.derivation import viral
from oxitriage_study.errors import StudyError
from oxitriage_study.patients import checks, scoring, splits
from oxitriage_study.patients.cohort import Cohort
from oxitriage_study.patients.columns import Columns, equality_in
from oxitriage_study.patients.participants import describe_inputs
from oxitriage_study.refitted_outcome import RefittedOutcome
from oxitriage_study.results import Study, StudyKind
from oxitriage_study.statistics.arrays import is_text, missing_mask
from oxitriage_study.statistics.discrimination import AucDifference, compare_aucs
from oxitriage_study.statistics.performance import Performance, measure

# Our choices. The season and climate fits each have three coefficients.
FEWEST_TO_FIT, FEWEST_TO_CHECK = 30, 10
# Calendar months with visits. A seasonal sinusoid fitted to fewer would extrapolate to the rest.
MIN_MONTHS = 10
_LATER_SHARE = 0.2
_REPORTED = ("", "+recent", "+history", "+season", "+climate", "+history+season", "+history+season+climate")
_WEATHER = {"temp_c": (("temp_c", "temp"), -60, 55), "rain_mm": (("rain_mm", "rain"), 0, 2000)}


@dataclass(frozen=True)
class Combination:
    """Performance on the later visits that have all its sources, at its antibiotic-sparing threshold."""

    performance: Performance
    against_patient_alone: AucDifference


@dataclass(frozen=True, kw_only=True)
class Brintz(Study):
    kind = StudyKind.BRINTZ
    site: str
    later_from: str
    components: Document
    combinations: tuple[Combination, ...]
    settings: Document
    """For the model's entry in a pack: the sources that clearly beat the patient alone, if any did."""
    objection: str | None
    document: Document | None = field(repr=False, compare=False)


def _weather(data: Any, site: str, where: Iterable[str]) -> pd.DataFrame:
    columns = data if isinstance(data, Columns) else Columns(data)
    days = columns.times("date")
    if days.dtype.kind != "M":
        raise StudyError("The weather's column date must hold dates such as 2027-01-31.")
    frame = pd.DataFrame({"site": site, "date": days})
    for name, (spellings, lowest, highest) in _WEATHER.items():
        values = columns.values(next((word for word in spellings if columns.find(word)), name))
        if is_text(values) or ((values < lowest) | (values > highest)).any():
            raise StudyError(f"The weather's {name} must be numbers from {lowest} to {highest}.")
        frame[name] = values
    kept = ~missing_mask(days)
    for condition in where:
        if equality_in(columns, condition):
            kept &= columns.meeting(condition)[0]
    frame = frame[kept]
    if len(duplicates := frame["date"][frame["date"].duplicated()]):
        raise StudyError(
            f"The weather gives {duplicates.iloc[0]:%Y-%m-%d} twice: it must be one site's, a row a day."
        )
    return frame


def _components(
    document: Document, earlier: pd.DataFrame, weather: pd.DataFrame | None, warnings: list[str]
) -> Document:
    if (months := earlier["date"].dt.month.nunique()) < MIN_MONTHS:
        raise StudyError(
            f"The earlier visits fall in {months} months of the year, and a season needs {MIN_MONTHS}. "
            'Until then, let the pack use "recent" patients, which needs no fit.'
        )
    try:
        components = viral.fit_site(document, earlier, weather)
    except ModelError as error:
        components = viral.fit_site(document, earlier, None)
        warnings.append(f"There is no climate fit. {error}")
    else:
        if weather is not None and "climate" not in components:
            warnings.append("There is no climate fit: the weather covers none of the earlier visits.")
    return components


def _thresholds(
    document: Document, earlier: pd.DataFrame, weather: pd.DataFrame | None
) -> Iterator[Document]:
    """Local thresholds, never below the published ones, so that sparing is 95% specific in both cohorts."""
    for entry in document["thresholds"]:
        if entry.get("for_fit") in COMBINATIONS:
            risks = viral.predict(document, earlier, weather, combination=entry["for_fit"])
            if risks[earlier["viral_only"] == 0].notna().any():
                local_threshold = viral.sparing_threshold(risks, earlier["viral_only"])
                entry = {**entry, "at_least": max(entry["at_least"], local_threshold)}
        yield entry


def _validate_combinations(
    document: Document, visits: pd.DataFrame, weather: pd.DataFrame | None
) -> Iterator[Combination]:
    is_viral, patient_risks = visits["viral_only"].to_numpy(bool), None
    for name in (f"patient{sources}" for sources in _REPORTED):
        risks = viral.predict(document, visits, weather, combination=name).to_numpy(float)
        patient_risks = risks if patient_risks is None else patient_risks
        rows = visits["is_later"].to_numpy(bool) & ~np.isnan(risks)
        if min(is_viral[rows].sum(), (~is_viral[rows]).sum()) >= FEWEST_TO_CHECK:
            limits = [entry["at_least"] for entry in document["thresholds"] if entry.get("for_fit") == name]
            yield Combination(
                measure(name, risks[rows], is_viral[rows], [limit for limit in limits if limit < 1]),
                compare_aucs(risks[rows], patient_risks[rows], is_viral[rows]),
            )


def derive_brintz(
    cohort: Cohort,
    weather: Any = None,
    *,
    weather_where: Iterable[str] = (),
    site: str = "local",
    model: Model | None = None,
    time: str = "date",
    later_from: str | None = None,
    same_outcome: bool = False,
) -> Brintz:
    """The outcome is a virus as the only cause. `weather` has a row a day: `date`, `temp_c` and `rain_mm`.

    Each COLUMN=VALUE of `weather_where` keeps only those of its rows, if it has that column.
    The patient's part stays that of `model`, by default the shipped one, as the paper pools it over sites.
    The later visits (the last 20%) are used only for validation.
    """
    model = model or load_model("diarrhoea-viral")
    if not isinstance(model.engine, PostTestOdds):
        raise StudyError(f"The model {model.name} has no sites: it is not one of post-test odds.")
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,47}", site):
        raise StudyError(f"A site's name is lower-case letters, digits and underscores, and {site!r} is not.")
    scoring.days_since_1970(cohort, time)
    cohort = scoring.scorable(model, cohort).dated(time).require_events()
    later, start = splits.later_patients(cohort, time, start=later_from, share=_LATER_SHARE)
    splits.require_events(cohort, ~later, FEWEST_TO_FIT, which=f"before {start}", purpose="a site's fit")
    splits.require_events(cohort, later, FEWEST_TO_CHECK, which=f"from {start}", purpose="the check")
    inputs = cohort.inputs(scoring.fields_of(model))
    visits = pd.DataFrame(
        {
            **inputs,
            "site": site,
            "date": cohort.times(time),
            "viral_only": 1 * cohort.outcome,
            "is_later": later,
        }
    )
    weather = None if weather is None else _weather(weather, site, weather_where)

    document, warnings, flow = dict(copy.deepcopy(model.document)), list[str](), cohort.flow()
    if any(example.get("settings", {}).get("site") == site for example in document["examples"]):
        raise StudyError(f"The model's worked examples use its site {site}: give the new one another name.")
    document["sites"][site] = components = _components(document, visits[~later], weather, warnings)
    document["thresholds"] = list(_thresholds(document, visits[~later], weather))
    patient, *others = combinations = tuple(_validate_combinations(document, visits, weather))

    better = [combination for combination in others if combination.against_patient_alone.difference.low > 0]
    best = max(
        better, key=lambda combination: combination.against_patient_alone.difference.value, default=patient
    ).performance
    objection = None
    if not best.auc.low > 0.5:
        objection = f"On the later visits the model does no better than chance (AUC {best.auc.value:.2f})."
    warnings += [
        (
            f"With {best.name}, sparing antibiotics was only {point.specificity.value:.0%} specific on the "
            "later visits."
        )
        for point in best.thresholds
        if point.specificity.high < viral.SPECIFICITY
    ]
    document["version"] = f"{document['version'].partition('+')[0][:20]}+site.{flow.sha256[:8]}"
    document["performance"] = [
        f"At {site}, {performance.name}: AUC {performance.auc.value:.3f} on {performance.rows} later children"
        for performance in (combination.performance for combination in combinations)
    ]
    made = {
        "by": "oxitriage study derive brintz",
        "site": site,
        "later_from": start,
        "cohort_sha256": flow.sha256,
    }
    document["made"] = document.get("made", {}) | made
    fitted_to = RefittedOutcome.of(model.document, cohort.outcome_name, same_outcome=same_outcome)
    return Brintz(
        flow=flow,
        seed=None,
        warnings=(*checks.cohort_warnings(cohort), *warnings, *fitted_to.warnings),
        participants=describe_inputs(cohort, scoring.fields_of(model)),
        site=site,
        later_from=start,
        components=components,
        combinations=combinations,
        settings={"site": site, "use": best.name.split("+")[1:]},
        objection=objection,
        document=None if objection else load_model(fitted_to.recorded_in(document)).document,
    )
