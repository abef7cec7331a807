"""Who is seen, where and when, in a simulated programme. A year is a few arrays, so years are cheap.

Nothing here is alike or steady: sites, workers, villages and probes differ, illness comes in seasons and
clusters, and habits wander. All sizes are invented, but for SpO2 at altitude.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from oxitriage.hub.simulation.clinic import MAX_ATTEMPTS, Patient

Array = NDArray[Any]
FaultKind = Literal[
    "probe_offset", "miscounts", "invents_counts", "failures", "stock_out", "diarrhoea", "hypoxaemia", "busy"
]

# Why a child is brought. The last is an outbreak's: severe pneumonia.
_COUGH, _DIARRHOEA, _OTHER, _SEVERE = range(4)
_SHARES = np.array([0.45, 0.16, 0.39])
_SEASON_LOG_AMPLITUDES = np.array([0.35, 0.45, 0.3])
_WEEKDAYS = np.array([1.3, 1.1, 1.05, 1.05, 1.1, 0.9, 0.5])
_DRIFT_DAYS = 14
# Healthy under-fives had a median SpO2 of 94.5% at 2,810 m (doi 10.1186/s12887-020-02334-z).
_SEA_LEVEL_PCT, _HIGHLAND_PCT, _HIGHLAND_M = 98.5, 94.5, 2810


@dataclass(frozen=True)
class Site:
    name: str
    workers: int
    visits_a_week: float
    """Of its median worker."""
    altitude_m: float = 0


@dataclass(frozen=True)
class PlantedFault:
    kind: FaultKind
    site: str
    first_day: int
    size: float = 1
    """Points of SpO2 for `probe_offset`, reached over two weeks. For `hypoxaemia`, further cases for each
    100 usual visits. Otherwise a factor: on breathing counts, odds of failure, cases of diarrhoea,
    or visits of every kind."""
    worker: int | None = None
    """Her place among the site's workers. None for an outbreak."""
    days: int = 10_000


@dataclass(frozen=True)
class Programme:
    """One element for each visit, in order of day."""

    day: Array
    synced_day: Array
    site: Array
    worker: Array
    """Numbered from 0 through all the sites."""
    illness: Array
    """From 0 to 1. The hub never sees it."""
    failed_attempts: Array
    out_of_stock: Array
    findings: dict[str, Array]
    """As the worker records them. `spo2_pct` and `pulse_bpm` are what a successful attempt would read."""

    def patient(self, row: int) -> Patient:
        findings = {name: column[row].item() for name, column in self.findings.items()}
        findings |= {"out_of_amoxicillin": True} if self.out_of_stock[row] else {}
        return Patient(float(self.illness[row]), findings, int(self.failed_attempts[row]))


def _wander(rng: np.random.Generator, days: int, count: int, *, sd: float, memory_days: int) -> Array:
    """Autocorrelated noise, by day: a moving sum of white noise."""
    sums = rng.normal(0, sd / memory_days**0.5, (days + memory_days, count)).cumsum(axis=0)
    return np.asarray(sums[memory_days:] - sums[:-memory_days])


def _spells(rng: np.random.Generator, days: int, count: int, *, length: int, every: int) -> Array:
    """By day, whether each of `count` is in a spell that comes back regularly."""
    return np.asarray((np.arange(days)[:, None] + rng.integers(every, size=count)) % every < length)


def _logistic(log_odds: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-log_odds)))


class _Simulator:
    """Its tables have a row for each day, and a column for each worker."""

    def __init__(
        self, sites: Sequence[Site], days: int, faults: Sequence[PlantedFault], seed: int, unevenness: float
    ) -> None:
        self.unevenness = unevenness
        self.rng, self.sites, self.days, self.faults = np.random.default_rng(seed), sites, days, faults
        self.site_of = np.repeat(np.arange(len(sites)), [site.workers for site in sites])
        self.workers = len(self.site_of)
        self.holidays = _spells(self.rng, days, len(sites), length=9, every=170)[:, self.site_of]
        altitudes_m = np.array([site.altitude_m for site in sites])[self.site_of]
        # Villages lie higher or lower than their site. 1 is the thinness of the air at 2,810 m.
        self.thin_air = (altitudes_m * self.rng.normal(1, 0.05, self.workers) / _HIGHLAND_M) ** 2

    def trait(self, *, sd: float, site_sd: float = 0, wander_sd: float = 0) -> Array:
        """How the workers differ, with heavier tails than a normal distribution's."""
        own = self.rng.standard_t(8, self.workers) * sd * self.unevenness * (6 / 8) ** 0.5
        shared = self.rng.normal(0, site_sd, len(self.sites))[self.site_of]
        wander = _wander(self.rng, self.days, self.workers, sd=wander_sd, memory_days=60)
        return np.asarray(own + shared + wander)

    def season(self) -> Array:
        """From -1 to 1. Each site has its own calendar."""
        phases = self.rng.random(len(self.sites))[self.site_of]
        return np.asarray(np.cos(2 * np.pi * (np.arange(self.days)[:, None] / 365 + phases)))

    def planted(self, kind: FaultKind, otherwise: float, *, ramp_days: int = 1) -> Array:
        table, names = np.full((self.days, self.workers), float(otherwise)), [s.name for s in self.sites]
        for fault in (fault for fault in self.faults if fault.kind == kind):
            at_site = np.flatnonzero(self.site_of == names.index(fault.site))
            days = np.arange(max(fault.first_day, 0), min(fault.first_day + fault.days, self.days))[:, None]
            reached = np.minimum((days - fault.first_day + 1) / ramp_days, 1)
            table[days, at_site if fault.worker is None else at_site[[fault.worker]]] += reached * (
                fault.size - otherwise
            )
        return table

    def arrivals(self) -> tuple[Array, Array, Array]:
        """Each visit's day, worker and cause."""
        rng, days = self.rng, self.days
        load = np.array([site.visits_a_week / 7 for site in self.sites])[self.site_of]
        load = load * np.exp(self.trait(sd=0.45, wander_sd=0.15)) * _WEEKDAYS[np.arange(days) % 7, None]
        load *= np.where(self.holidays, 0.45, 1) * ~_spells(rng, days, self.workers, length=18, every=365)
        load *= self.planted("busy", 1)
        rates = []
        for share, amplitude in zip(_SHARES, _SEASON_LOG_AMPLITUDES, strict=True):
            at_site = _wander(rng, days, len(self.sites), sd=0.15, memory_days=14)[:, self.site_of]
            in_village = _wander(rng, days, self.workers, sd=0.3, memory_days=7)
            usual = self.trait(sd=0.15, site_sd=0.15) + self.unevenness * amplitude * self.season()
            rates.append(load * share * np.exp(usual + at_site + in_village))
        rates[_DIARRHOEA] *= self.planted("diarrhoea", 1, ramp_days=7)
        # About 60% of the outbreak's children have hypoxaemia.
        rates.append(load * self.planted("hypoxaemia", 0, ramp_days=7) / 100 / 0.6)
        counts = rng.poisson(np.stack(rates, axis=-1))
        day, worker, cause = (np.repeat(index, counts[counts > 0]) for index in np.nonzero(counts))
        return day, worker, cause

    def synced_days(self) -> Array:
        """Half of the phones sync daily, and the others about every week or every three."""
        gaps = self.rng.choice([1, 7, 21], self.workers, p=[0.5, 0.35, 0.15])
        is_online = self.rng.random((self.days, self.workers)) < 1 / gaps
        days = np.where(is_online, np.arange(self.days)[:, None], self.days)
        return np.minimum.accumulate(days[::-1])[::-1]

    def run(self) -> Programme:
        rng, (day, worker, cause) = self.rng, self.arrivals()
        at, count, thin_air = (day, worker), len(day), self.thin_air[worker]

        # Some workers see sicker or younger children. On a holiday, the less sick stay at home.
        severity = np.exp(self.trait(sd=0.25, site_sd=0.1, wander_sd=0.1) + 0.25 * self.holidays)[at]
        illness = np.where(cause == _SEVERE, rng.beta(6, 6, count), rng.beta(0.7 * severity, 4))
        age_days = (50 + 1750 * rng.beta(1.1 * np.exp(self.trait(sd=0.25))[at], 2)).round().astype(int)
        cough = np.isin(cause, (_COUGH, _SEVERE)) | (rng.random(count) < 0.1)
        in_lungs = illness * np.where(cough, 1, 0.4)
        temp_c = rng.normal(36.8 + 2.5 * illness + 0.5 * (cause == _OTHER), 0.45)

        resting = (26 + 20 * np.exp(-age_days / 330)) * (1 + 0.1 * thin_air)
        breaths = resting * (1 + 0.8 * in_lungs) * np.exp(rng.normal(0.04 * (temp_c - 37), 0.1))
        habit = self.trait(sd=0.04, site_sd=0.03, wander_sd=0.02)[at]
        breaths *= np.exp(rng.normal(habit, rng.uniform(0.04, 0.12, self.workers)[worker]))
        breaths *= self.planted("miscounts", 1)[at]
        breaths = np.where(self.planted("invents_counts", 0)[at], rng.normal(36, 2, count), breaths)

        healthy_pct = _SEA_LEVEL_PCT - (_SEA_LEVEL_PCT - _HIGHLAND_PCT) * thin_air
        spo2_pct = rng.normal(healthy_pct - 28 * in_lungs**1.6, 1.1 + 0.8 * thin_air)
        spo2_pct += self.trait(sd=0.6, wander_sd=0.2)[at]
        spo2_pct += self.planted("probe_offset", 0, ramp_days=_DRIFT_DAYS)[at]

        # Readings fail more in infants, in the very sick, and in the highlands' cold season.
        skill = self.trait(sd=0.35, site_sd=0.2, wander_sd=0.15) + self.thin_air * (0.2 + 0.3 * self.season())
        log_odds = (skill + np.log(self.planted("failures", 1)))[at] - 2.4 + 0.7 * (age_days < 365) + illness
        fails = rng.random((count, MAX_ATTEMPTS)) < _logistic(log_odds[:, None] + np.arange(MAX_ATTEMPTS) / 2)

        notices = np.exp(self.trait(sd=0.3))[at]  # Some workers miss signs, and some see too many.
        findings = {
            "age_days": age_days,
            "cough": cough,
            "diarrhoea": cause == _DIARRHOEA,
            "temp_c": (temp_c + self.trait(sd=0.15)[at]).round(1),
            "chest_indrawing": rng.random(count) < notices * in_lungs**2,
            "lethargic": rng.random(count) < notices * illness**3,
            "breaths_per_min": breaths.clip(15, 110).round().astype(int),
            "spo2_pct": spo2_pct.clip(70, 100).round(1),
            "pulse_bpm": rng.normal(100 + 35 * np.exp(-age_days / 500) + 60 * illness, 12)
            .round()
            .astype(int),
        }
        return Programme(
            day=day,
            synced_day=self.synced_days()[at],
            site=self.site_of[worker],
            worker=worker,
            illness=illness,
            failed_attempts=fails.cumprod(axis=1).sum(axis=1),
            out_of_stock=self.planted("stock_out", 0)[at] > 0,
            findings=findings,
        )


def simulate(
    sites: Sequence[Site], days: int, faults: Sequence[PlantedFault] = (), *, seed: int, unevenness: float = 1
) -> Programme:
    """`unevenness` scales the seasons, and the lasting differences between workers and between probes."""
    return _Simulator(sites, days, faults, seed, unevenness).run()
