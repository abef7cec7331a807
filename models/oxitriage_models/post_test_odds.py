"""Post-test odds (Brintz 2021): pre-test odds times a likelihood ratio from each available source.

Each source is a logistic fit, and its likelihood ratio is its odds over those of the cohort that it was
fitted on. The paper uses a ratio of two kernel densities instead. That is not monotone at high
probabilities, and scores the most viral-looking children as not viral. Season and climate are fitted with
the patient's log odds as an offset, so they hold only what the patient's findings do not explain.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date
from itertools import product

from oxitriage_models.arithmetic import (
    MISSING,
    Number,
    Values,
    apply,
    clip,
    expit,
    is_known,
    logit,
    step,
    where,
)
from oxitriage_models.documents import Document
from oxitriage_models.engine import Engine, Estimate, Recent
from oxitriage_models.errors import ModelError
from oxitriage_models.fields import Field
from oxitriage_models.messages import Message, percent
from oxitriage_models.terms import Fit, read_features

VISIT_DAY = "visit:day"
"""The value that holds the day of the visit, counted from 1970."""
RECENT_SHARE = "visit:recent_share"

YEAR_DAYS = 365.25
CLIMATE_DAYS = 14
RECENT_DAYS = 28
# Our choices. A 14-day weather mean needs 7 recorded days. The recent share is shrunk towards the cohort's
# by the weight of one day, so that a single child cannot set the next one's prior.
_MIN_RECORDED_DAYS = 7
_COHORT_WEIGHT = 1.0

# Every combination of sources, in the order that `PostTestOdds.estimate` numbers them.
COMBINATIONS = tuple(
    "+".join(filter(None, ("patient", prior, season, climate)))
    for prior, season, climate in product(("", "history", "recent"), ("", "season"), ("", "climate"))
)


def day_number(day: date) -> int:
    return (day - date(1970, 1, 1)).days


def year_share(day: Number) -> Number:
    """The fraction of the year that has passed on this day, from 0 to 1."""
    return day % YEAR_DAYS / YEAR_DAYS


def fortnight_means(recorded: Mapping[int, float], *, min_days: int = _MIN_RECORDED_DAYS) -> dict[int, float]:
    """By day, the mean of what was recorded in the 14 days before it, where enough was."""
    windows = defaultdict(list)
    for day, value in recorded.items():
        for lag in range(1, CLIMATE_DAYS + 1):
            windows[day + lag].append(value)
    return {day: sum(window) / len(window) for day, window in windows.items() if len(window) >= min_days}


def recent_share(earlier: Iterable[tuple[int, float]], *, cohort_share: float) -> float:
    """The pre-test probability from (days ago, patient probability) pairs; missing if none is recent."""
    days = defaultdict(list)
    for lag, probability in earlier:
        if not 0 <= probability <= 1:
            raise ModelError("A recent patient's probability must be from 0 to 1.")
        if 0 <= lag < RECENT_DAYS:
            days[lag].append(probability)
    weights = {lag: (1 - lag / RECENT_DAYS) ** 3 * (3 * lag / RECENT_DAYS + 1) for lag in days}
    total = sum(weight * sum(days[lag]) / len(days[lag]) for lag, weight in weights.items())
    share = (total + _COHORT_WEIGHT * cohort_share) / (sum(weights.values()) + _COHORT_WEIGHT)
    return share if days else MISSING


def _site(document: Document, settings: Document) -> Document:
    """The site's fits that are in use. Those of a named site are old, and are used only on request."""
    site = settings.get("site", {})
    default_sources = [] if isinstance(site, str) else ["history"]
    if isinstance(site, str):
        if site not in document["sites"]:
            raise ModelError(f"There is no site called {site}; there is {', '.join(document['sites'])}.")
        site = document["sites"][site]
    for source in settings.get("use", ()):
        if source != "recent" and source not in site:
            raise ModelError(f"The pack uses the {source}, but names no site that has a fit for it.")
    if "climate" in settings.get("use", ()) and not settings.get("weather"):
        raise ModelError("The pack uses the climate, but holds no weather.")
    return {source: site[source] for source in settings.get("use", default_sources) if source in site}


def _climate_by_day(fit: Document, weather: list[Document]) -> dict[int, float]:
    """The climate fit's log odds on each day that has a fortnight of weather behind it."""
    try:
        days = [day_number(date.fromisoformat(record["date"])) for record in weather]
    except ValueError as error:
        raise ModelError(f"The weather has a date that does not exist ({error}).") from None
    if len(set(days)) < len(days):
        raise ModelError("The weather gives a date twice.")
    temp_c, rain_mm = (
        fortnight_means(
            {day: record[key] for day, record in zip(days, weather, strict=True) if key in record}
        )
        for key in ("temp_c", "rain_mm")
    )
    return {
        day: fit["intercept"]
        + fit["temp_c"] * clip(temp_c[day], *fit["temp_c_range"])
        + fit["rain_mm"] * clip(rain_mm[day], *fit["rain_mm_range"])
        for day in temp_c.keys() & rain_mm.keys()
    }


class PostTestOdds(Engine):
    settings = ("site", "use", "weather")
    phrases = ("risk", "background")
    fits = COMBINATIONS

    def __init__(self, document: Document, inputs: Mapping[str, Field], settings: Document) -> None:
        super().__init__(document, inputs, settings)
        self.patient = Fit.read(
            document["patient"], read_features(document.get("features", {}), inputs.values())
        )
        self.patient.require_defined(inputs)
        self.needs = [self.patient.inputs]
        self.predictors = self.patient.inputs
        self.cohort_share: float = document["cohort_share"]
        self.site = _site(document, settings)
        self.uses_recent = "recent" in settings.get("use", ())
        by_day = _climate_by_day(self.site["climate"], settings["weather"]) if "climate" in self.site else {}
        # Mark the day after each run of weather as missing, so that stale weather is never used.
        self.climate_days = sorted({*by_day, *(day + 1 for day in by_day)})
        self.climate_log_odds = [by_day.get(day, MISSING) for day in self.climate_days]

    def visit_values(self, on: date, recent: Recent) -> dict[str, float]:
        earlier = (((on - day).days, probability) for day, probability in recent)
        share = recent_share(earlier, cohort_share=self.cohort_share)
        return {VISIT_DAY: day_number(on), RECENT_SHARE: share}

    def _sources(self, values: Values) -> dict[str, Number]:
        """Each source's log likelihood ratio, or missing where the source is not available.

        A pre-test probability is put in the same terms, as its odds over the cohort's.
        """
        day = values.get(VISIT_DAY, MISSING)
        log_odds = dict.fromkeys(("history", "recent", "season", "climate"), MISSING)
        if shares := self.site.get("history"):
            log_odds["history"] = logit(step(year_share(day) * len(shares), range(len(shares)), shares))
        if self.uses_recent:
            recent = logit(values.get(RECENT_SHARE, MISSING))
            log_odds["recent"] = where(is_known(log_odds["history"]), MISSING, recent)
        if season := self.site.get("season"):
            angle = 2 * math.pi * year_share(day)
            harmonic = season["sin"] * apply("sin", angle) + season["cos"] * apply("cos", angle)
            log_odds["season"] = season["intercept"] + harmonic
        if self.climate_days:
            log_odds["climate"] = step(day, self.climate_days, self.climate_log_odds)
        log_odds["patient"] = self.patient.log_odds(values)
        return {source: value - logit(self.cohort_share) for source, value in log_odds.items()}

    def _background(self, sources: Mapping[str, Number]) -> Number:
        ratios = (where(is_known(ratio), ratio, 0) for name, ratio in sources.items() if name != "patient")
        return logit(self.cohort_share) + sum(ratios)

    def estimate(self, values: Values) -> Estimate:
        sources = self._sources(values)
        strides = {"recent": 8, "history": 4, "season": 2, "climate": 1}
        combination = sum(stride * is_known(sources[source]) for source, stride in strides.items())
        return Estimate(expit(self._background(sources) + sources["patient"]), combination)

    def details(self, values: Values) -> dict[str, float]:
        sources = self._sources(values)
        figures = {f"{source}_ratio": math.exp(clip(ratio, -700, 700)) for source, ratio in sources.items()}
        figures["background_probability"] = expit(self._background(sources))
        figures["patient_probability"] = expit(self.patient.log_odds(values))
        return {name: figure for name, figure in figures.items() if is_known(figure)}

    def explain(self, values: Values, estimate: Estimate, risk_pct: str | None) -> list[Message]:
        used = tuple(Message(f"source.{source}") for source in COMBINATIONS[estimate.fit].split("+"))
        if risk_pct is not None:
            return [self.message("risk", risk=risk_pct, sources=used)]
        background = percent(self.details(values)["background_probability"])
        return [self.message("background", risk=background, sources=used[1:])] if used[1:] else []
