"""Fits the viral-diarrhoea model (Brintz 2021) on a programme's visits, and writes its model file."""

import copy
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oxitriage_models import load_model
from oxitriage_models.arithmetic import expit, logit
from oxitriage_models.documents import Document
from oxitriage_models.fields import read_fields
from oxitriage_models.model import shipped_document
from oxitriage_models.post_test_odds import (
    COMBINATIONS,
    RECENT_SHARE,
    VISIT_DAY,
    YEAR_DAYS,
    PostTestOdds,
    fortnight_means,
    recent_share,
    year_share,
)
from oxitriage_models.terms import Fit, read_features
from oxitriage_study.derivation.regression import fit_logistic

SPECIFICITY = 0.95
HISTORY_STEPS = 52
HISTORY_HALF_WINDOW_DAYS = 29
_PRIOR_VISITS = 2  # Our choice: pseudo-visits at the cohort's share, so that no window is 0 or 1.
_PATIENT = ("age_days", "muac_mm", "blood_in_stool", "vomiting_3_a_day", "breastfed")


def days_of(dates: "pd.Series[Any]") -> NDArray[np.int64]:
    return pd.to_datetime(dates).to_numpy().astype("datetime64[D]").astype(np.int64)


def _rounded(figures: Mapping[str, float]) -> dict[str, Any]:
    return {name: round(float(figure), 6) for name, figure in figures.items()}


def _history(visits: pd.DataFrame, cohort_share: float) -> list[float]:
    centres = (np.arange(HISTORY_STEPS) + 0.5) / HISTORY_STEPS
    distance = abs(year_share(days_of(visits["date"])) - centres[:, None])
    near = np.minimum(distance, 1 - distance) * YEAR_DAYS <= HISTORY_HALF_WINDOW_DAYS
    viral = near @ visits["viral_only"].to_numpy(float) + _PRIOR_VISITS * cohort_share
    return [round(float(share), 4) for share in viral / (near.sum(axis=1) + _PRIOR_VISITS)]


def climate_of(visits: pd.DataFrame, weather: pd.DataFrame) -> pd.DataFrame:
    """Each visit's mean `temp_c` and `rain_mm` over the fortnight before it, where that is known."""
    climate = pd.DataFrame(index=visits.index)
    for name in ("temp_c", "rain_mm"):
        recorded = weather.dropna(subset=name)
        means = fortnight_means(dict(zip(days_of(recorded["date"]).tolist(), recorded[name], strict=True)))
        climate[name] = [means.get(day, math.nan) for day in days_of(visits["date"])]
    return climate.dropna()


def _patient_log_ratios(document: Document, visits: pd.DataFrame) -> "pd.Series[float]":
    features = read_features(document["features"], read_fields(document["inputs"]).values())
    values = {name: visits[name].to_numpy(float) for name in _PATIENT}
    log_odds = Fit.read(document["patient"], features).log_odds(values)
    return pd.Series(log_odds - logit(document["cohort_share"]), index=visits.index)


def fit_site(document: Document, visits: pd.DataFrame, weather: pd.DataFrame | None) -> dict[str, Any]:
    """A pack's `site` for this model, from one site's visits and its daily `temp_c` and `rain_mm`.

    The patient's log likelihood ratio is an offset. Without it, case mix would count twice: a site with much
    dysentery would lower the odds once for the child's bloody stool, and again for its low viral share.
    """
    viral, offset = visits["viral_only"], _patient_log_ratios(document, visits)
    angle = 2 * np.pi * year_share(days_of(visits["date"]))
    harmonics = pd.DataFrame({"sin": np.sin(angle), "cos": np.cos(angle)}, index=visits.index)
    site = {
        "history": _history(visits, document["cohort_share"]),
        "season": _rounded(fit_logistic(harmonics, viral, offset=offset)),
    }
    if weather is not None and len(climate := climate_of(visits, weather)):
        ranges = {
            f"{name}_range": [round(min(column), 3), round(max(column), 3)]
            for name, column in climate.items()
        }
        site["climate"] = _rounded(fit_logistic(climate, viral[climate.index], offset=offset)) | ranges
    return site


def _weather_records(weather: pd.DataFrame) -> list[dict[str, Any]]:
    dated = weather.assign(date=pd.to_datetime(weather["date"]).dt.strftime("%Y-%m-%d"))
    records = dated[["date", "temp_c", "rain_mm"]].to_dict("records")
    return [{str(key): value for key, value in record.items() if pd.notna(value)} for record in records]


def predict(
    document: Document, visits: pd.DataFrame, weather: pd.DataFrame | None, *, combination: str
) -> "pd.Series[float]":
    """Each visit's probability by the product's engine, or missing where a named source is unavailable."""
    inputs, risks = read_fields(document["inputs"]), pd.Series(math.nan, index=visits.index)
    use = combination.split("+")[1:]
    for site, site_visits in visits.groupby("site"):
        settings: dict[str, Any] = {"site": site, "use": use}
        if "climate" in use:
            if weather is None or "climate" not in document["sites"][site]:
                continue
            settings["weather"] = _weather_records(weather[weather["site"] == site])
        engine, days = PostTestOdds(document, inputs, settings), days_of(site_visits["date"])
        values = {name: site_visits[name].to_numpy(float) for name in _PATIENT} | {
            VISIT_DAY: days.astype(float)
        }
        if "recent" in use:
            values[RECENT_SHARE] = _recent_shares(
                days, expit(engine.patient.log_odds(values)), engine.cohort_share
            )
        risk, used = engine.estimate(values)
        risks[site_visits.index] = np.where(used == COMBINATIONS.index(combination), risk, math.nan)
    return risks


def _recent_shares(days: NDArray[np.int64], probabilities: NDArray[np.float64], share: float) -> Any:
    """From earlier days only, since the order within a day is not known."""
    daily = pd.Series(probabilities).groupby(days).mean()
    by_day = {}
    for day in daily.index:
        earlier = daily.loc[day - 31 : day - 1]
        by_day[day] = recent_share(zip(day - earlier.index, earlier, strict=True), cohort_share=share)
    return np.array([by_day[day] for day in days])


def sparing_threshold(risks: "pd.Series[float]", viral: "pd.Series[Any]") -> float:
    """The lowest threshold, in four decimals, that is 95% specific for a viral cause."""
    others = risks[viral == 0].dropna()
    return min(1.0, (math.floor(1e4 * np.quantile(others, SPECIFICITY, method="higher")) + 1) / 1e4)


def _examples(document: Document) -> list[dict[str, Any]]:
    children = [(250, 130, False, True, True), (1200, 150, True, False, False)]
    examples: list[dict[str, Any]] = [
        {"given": dict(zip(_PATIENT, child, strict=True))} for child in children
    ]
    for source in ("history", "season"):
        settings = {"site": next(iter(document["sites"])), "use": [source]}
        examples.append({**examples[0], "on": "2010-01-15", "settings": settings})
    for example in examples:
        engine = PostTestOdds(document, read_fields(document["inputs"]), example.get("settings", {}))
        day = {VISIT_DAY: float(days_of(pd.Series([example["on"]]))[0])} if "on" in example else {}
        example["risk"] = round(engine.estimate(example["given"] | day).risk, 6)
    return examples


def fit_viral(visits: pd.DataFrame, weather: pd.DataFrame | None = None) -> dict[str, Any]:
    """A model file's document, with no claim of performance: the caller adds what it measures.

    `visits` has `site`, `date`, `viral_only` and the five patient inputs, with no gaps. `weather` has
    `site`, `date`, `temp_c` and `rain_mm`.
    """
    document = dict(copy.deepcopy(shipped_document("diarrhoea-viral")))
    visits = visits.reset_index(drop=True)
    viral, values = visits["viral_only"], {name: visits[name].to_numpy(float) for name in _PATIENT}
    features = read_features(document["features"], read_fields(document["inputs"]).values())
    names = [term["of"] for term in document["patient"]["terms"]]
    weights = _rounded(fit_logistic(pd.DataFrame({name: features[name].of(values) for name in names}), viral))
    terms = [{"kind": "linear", "of": name, "weight": weights[name]} for name in names]
    document["patient"] = {"name": "patient", "intercept": weights["intercept"], "terms": terms}
    document["cohort_share"] = round(float(viral.mean()), 4)
    document["sites"] = {
        site: fit_site(document, site_visits, None if weather is None else weather[weather["site"] == site])
        for site, site_visits in visits.groupby("site", sort=False)
    }
    spare, document["thresholds"] = document["thresholds"][0], []
    for combination in COMBINATIONS:
        risks = predict(document, visits, weather, combination=combination)
        if risks.notna().any():
            document["thresholds"].append(
                spare | {"at_least": sparing_threshold(risks, viral), "for_fit": combination}
            )
    document["population"]["description"] = f"{len(visits):,} children with diarrhoea of known cause"
    document["source"] = "The method of Brintz et al. 2021, fitted on a programme's own visits"
    document["performance"], document["examples"] = [], _examples(document)
    document["limits"] = ["A low probability is no reason to give antibiotics"]
    document["made"] = {"by": "oxitriage_study.fit_viral", "rows": str(len(visits))}
    load_model(document)
    return document
