"""Logistic models: one fit, or a family in which the first that the known inputs allow is used."""

from collections.abc import Mapping

from oxitriage_models.arithmetic import MISSING, Values, expit, is_missing, where
from oxitriage_models.documents import Document
from oxitriage_models.engine import Contribution, Engine, Estimate
from oxitriage_models.errors import ModelError
from oxitriage_models.fields import Field, field_of
from oxitriage_models.messages import Message, percent
from oxitriage_models.terms import Fit, read_features, reference_values


def shapley_values(fit: Fit, values: Values, reference: Values) -> tuple[Contribution, ...]:
    """Each finding's Shapley value, largest first.

    No term has more than two inputs, so that value is the mean of adding the finding first and last.
    """
    start, end = fit.log_odds(reference), fit.log_odds(values)
    difference = end - start
    slope = (expit(end) - expit(start)) / difference if abs(difference) > 1e-9 else expit(end) * expit(-end)
    contributions = []
    for name in fit.inputs:
        encoded_keys = [key for key in reference if field_of(key) == name]
        first = fit.log_odds({**reference, **{key: values[key] for key in encoded_keys}}) - start
        last = end - fit.log_odds({**values, **{key: reference[key] for key in encoded_keys}})
        if log_odds := (first + last) / 2:
            contributions.append(Contribution(name, log_odds, slope * log_odds))
    return tuple(sorted(contributions, key=lambda contribution: -contribution.log_odds))


def _choose(name: str, among: Mapping[str, object], what: str) -> str:
    if name not in among:
        raise ModelError(f"There is no {what} called {name}; there is {', '.join(among) or 'none'}.")
    return name


class Logistic(Engine):
    settings = ("fit", "recalibration", "scales")

    def __init__(self, document: Document, inputs: Mapping[str, Field], settings: Document) -> None:
        super().__init__(document, inputs, settings)
        self.reference = reference_values(inputs)
        derived = dict(document.get("features", {}))
        scalable = {entry["of"]: name for name, entry in derived.items() if entry["kind"] == "scale"}
        for of, scale in settings.get("scales", {}).items():
            derived[scalable[_choose(of, scalable, "scaled input")]] = {"kind": "scale", "of": of, **scale}
            self.reference[of] = scale["centre"]
        features = read_features(derived, inputs.values())
        fits = {entry["name"]: Fit.read(entry, features) for entry in document["fits"]}
        if len(fits) < len(document["fits"]):
            raise ModelError("Two fits have the same name.")
        for fit in fits.values():
            fit.require_defined(inputs)

        other = [entry["name"] for entry in document["fits"] if entry.get("other_outcome")]
        if "fit" in settings:
            self.family, self.other_outcomes = [fits[_choose(settings["fit"], fits, "fit")]], []
        else:
            self.family = [fit for name, fit in fits.items() if name not in other]
            self.other_outcomes = [fits[name] for name in other]
        if not self.family:
            raise ModelError("No fit is for the model's own outcome.")
        self.recalibration = settings.get("recalibration")
        if self.recalibration is not None:
            if self.family[0].name in other:
                raise ModelError(
                    f"The fit {self.family[0].name} is for another outcome than a recalibration."
                )
            line = self.recalibration
            if isinstance(line, str):
                published = document.get("recalibrations", {})
                line = published[_choose(line, published, "recalibration")]
            self.family = [fit.recalibrated(**line) for fit in self.family]

        self.fits = [fit.name for fit in self.family]
        self.needs = [fit.inputs for fit in self.family]
        self.predictors = {name for fit in (*self.family, *self.other_outcomes) for name in fit.inputs}
        self.phrases = ("risk", *other)

    def estimate(self, values: Values) -> Estimate:
        log_odds, chosen = MISSING, 0
        for position, fit in enumerate(self.family):
            undecided = is_missing(log_odds)
            log_odds = where(undecided, fit.log_odds(values), log_odds)
            chosen = where(undecided, position, chosen)
        return Estimate(expit(log_odds), chosen)

    def contributions(self, values: Values, fit: int) -> tuple[Contribution, ...]:
        return shapley_values(self.family[fit], values, self.reference)

    def reference_risk(self, fit: int) -> float:
        return float(expit(self.family[fit].log_odds(self.reference)))

    def details(self, values: Values) -> dict[str, float]:
        risks = {fit.name: expit(fit.log_odds(values)) for fit in self.other_outcomes}
        return {name: risk for name, risk in risks.items() if not is_missing(risk)}

    def explain(self, values: Values, estimate: Estimate, risk_pct: str | None) -> list[Message]:
        if risk_pct is None:
            return []
        messages = [self.message("risk", risk=risk_pct, fit=self.fits[estimate.fit])]
        if self.recalibration is not None:
            messages.append(Message("model.recalibrated"))
        return messages + [
            self.message(name, risk=percent(risk)) for name, risk in self.details(values).items()
        ]
