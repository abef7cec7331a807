"""A model refitted on some patients, before it is validated on others."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from oxitriage_models import Model
from oxitriage_models.documents import Document
from oxitriage_study.errors import StudyError
from oxitriage_study.patients import checks, scoring, splits
from oxitriage_study.patients.cohort import Cohort
from oxitriage_study.recalibration import weights
from oxitriage_study.statistics.arrays import Flags, Floats
from oxitriage_study.statistics.calibration import calibration_intercept
from oxitriage_study.statistics.fitting import fit_regression
from oxitriage_study.statistics.intervals import Interval
from oxitriage_study.statistics.newton import logit

Update = Literal["intercept", "slope", "all"]

# Our choices. With 50 of each outcome an intercept is known to about 0.3. A slope needs twice as many.
FEWEST_TO_FIT: dict[Update, int] = {"intercept": 50, "slope": 100, "all": 100}


@dataclass(frozen=True)
class Draft:
    document: Document
    """It has no thresholds yet."""
    warnings: list[str]
    intercept: Interval | None
    slope: Interval | None
    line: tuple[float, float] | None
    """Intercept and slope from the old log odds to the new. None if every term is refitted."""


def _calibration_line(risks: Floats, outcome: Flags, update: Update) -> tuple[Interval, Interval | None]:
    if update == "intercept":
        return calibration_intercept(risks, outcome), None
    terms = fit_regression(logit(risks)[None], outcome, ["the model's risk"]).terms
    intercept, slope = (Interval.around(term.value, term.standard_error) for term in terms)
    if slope.low <= 0:
        raise StudyError(
            f"The model's risks do not clearly rise with the outcome here (slope {slope.value:.2f}, from "
            f"{slope.low:.2f} to {slope.high:.2f}), so no line can mend them."
        )
    return intercept, slope


def _refitted(document: Document, model: Model, earlier: Cohort, warnings: list[str]) -> Iterator[Document]:
    inputs = earlier.inputs(scoring.fields_of(model))
    fits = [fit for fit in document["fits"] if not fit.get("other_outcome")]
    for fit in fits:
        matrix, names = weights.term_matrix(document, fit, inputs, len(earlier)), weights.term_names(fit)
        complete = ~np.isnan(matrix.sum(axis=0))
        fewest = max(FEWEST_TO_FIT["all"], checks.WANTED_EVENTS_PER_TERM * len(names))
        try:
            splits.require_events(
                earlier, complete, fewest, which="with its inputs", purpose="refitting every term"
            )
            new = fit_regression(matrix[:, complete], earlier.outcome[complete], names)
        except StudyError as error:
            if len(fits) == 1:
                raise
            warnings.append(f"The fit {fit['name']} is left out of the new file. {error}")
            continue
        for term, old in zip(new.terms[1:], weights.weights_of(fit)[1:], strict=True):
            if term.value * old < 0:
                warnings.append(
                    f"In the fit {fit['name']}, {term.term} now points the other way: have a clinician look."
                )
        yield weights.with_weights(fit, [term.value for term in new.terms])


def draft_update(model: Model, earlier: Cohort, update: Update, scales: Mapping[str, Document]) -> Draft:
    document, warnings = weights.with_scales(model.document, scales), list[str]()
    document.pop("recalibrations", None)
    others = [fit for fit in document["fits"] if fit.get("other_outcome")]
    intercept = slope = line = None
    if update == "all":
        if not (fits := list(_refitted(document, model, earlier, warnings))):
            raise StudyError(warnings[-1])
    else:
        intercept, slope = _calibration_line(scoring.model_risks(model, earlier), earlier.outcome, update)
        line = intercept.value, slope.value if slope else 1.0
        main_fits = (fit for fit in document["fits"] if fit not in others)
        fits = [weights.recalibrated_fit(fit, intercept=line[0], slope=line[1]) for fit in main_fits]
    if others:
        warnings.append(
            f"The fits for other outcomes stay as they were: {', '.join(fit['name'] for fit in others)}."
        )
    document = weights.with_updated_examples(document | {"fits": [*fits, *others], "thresholds": []})
    return Draft(document, warnings, intercept, slope, line)
