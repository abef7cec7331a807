"""Reads the GEMS cohort of Brintz 2021, and builds the shipped viral model from it.

    python -m oxitriage_study.reproduction.gems FOLDER > diarrhoea-viral.json

FOLDER holds `gems_core.csv` and `gems_weather.csv`, taken from the authors' LeungLab/GEMS_PostTestOdds, and
`diapr_external.csv` from their LeungLab/DiaPR_Phase1, which gives the card's external figures and no fit.
"""

import hashlib
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from oxitriage_models import units
from oxitriage_models.documents import Document
from oxitriage_models.model import shipped_document
from oxitriage_study.derivation.viral import days_of, fit_viral, predict
from oxitriage_study.model_files import to_text

SITES = dict(enumerate(("gambia", "mali", "mozambique", "kenya", "india", "bangladesh", "pakistan"), start=1))
_FILES = ("gems_core.csv", "gems_weather.csv")
_TRAINING_SHARE = 0.8
_REPORTED = ("", "+history", "+season", "+climate", "+recent", "+history+season+climate")
_REPORTED_EXTERNALLY = ("", "+history", "+season", "+recent")  # That cohort comes without weather.


def _in_our_units(visits: pd.DataFrame) -> pd.DataFrame:
    return visits.assign(
        age_days=units.convert(visits["age_months"], given="months", wanted="days"),
        muac_mm=units.convert(visits["muac_cm"], given="cm", wanted="mm"),
    )


def read_external(folder: Path) -> pd.DataFrame:
    """The children of Garbern 2022's analysis, which leaves out the weeks when vomiting was misrecorded."""
    visits = pd.read_csv(folder / "diapr_external.csv").rename(columns={"viral": "viral_only"})
    return _in_our_units(visits[visits["in_authors_analysis"] == 1]).assign(is_training=False)


def read_gems(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Visits and daily weather under our names. `is_training` marks each site's first 80% by date."""
    visits, weather = (pd.read_csv(folder / name) for name in _FILES)
    days = pd.Series(days_of(visits["date"]))
    visits = (
        _in_our_units(visits)
        .rename(columns={"vomiting": "vomiting_3_a_day"})
        .assign(
            site=visits["site"].map(SITES),
            is_training=days < days.groupby(visits["site"]).transform(np.quantile, _TRAINING_SHARE),
        )
    )
    weather = weather.rename(columns={"temp": "temp_c", "rain": "rain_mm"})
    return visits, weather.assign(site=weather["site"].map(SITES))


def held_out(
    document: Document, visits: pd.DataFrame, weather: pd.DataFrame | None, combination: str
) -> dict[str, Any]:
    """How the model does on the visits outside training, at its own threshold for sparing antibiotics."""
    risks = predict(document, visits, weather, combination=combination)[~visits["is_training"]].dropna()
    viral = visits["viral_only"][risks.index] == 1
    [limit] = (entry["at_least"] for entry in document["thresholds"] if entry["for_fit"] == combination)
    return {
        "children": len(risks),
        "auc": roc_auc_score(viral, risks),
        "sensitivity": (risks[viral] >= limit).mean(),
        "specificity": (risks[~viral] < limit).mean(),
    }


def make_shipped(folder: Path) -> dict[str, Any]:
    visits, weather = read_gems(folder)
    document, card = fit_viral(visits[visits["is_training"]], weather), shipped_document("diarrhoea-viral")
    document |= {name: card[name] for name in ("source", "population", "limits")}
    line = (
        "AUC {auc:.3f} on {children} {who}; "
        "sparing has sensitivity {sensitivity:.0%} and specificity {specificity:.0%}"
    )
    for title, who, cohort, records, reported in (
        (
            "External",
            "children in Bangladesh and Mali, 2019-2020",
            read_external(folder),
            None,
            _REPORTED_EXTERNALLY,
        ),
        ("GEMS", "later children", visits, weather, _REPORTED),
    ):
        for combination in (f"patient{sources}" for sources in reported):
            figures = held_out(document, cohort, records, combination)
            document["performance"].append(f"{title}, {combination}: {line.format(who=who, **figures)}")
    document["made"] |= {
        "by": "python -m oxitriage_study.reproduction.gems",
        "split": "each site's dates before its 80th percentile",
        **{
            name.replace(".csv", "_sha256"): hashlib.sha256((folder / name).read_bytes()).hexdigest()
            for name in _FILES
        },
    }
    return document


if __name__ == "__main__":
    print(to_text(make_shipped(Path(sys.argv[1]))))
