"""A supervisor who looks at the list through a simulated programme's year, and sees only what has synced."""

from collections import Counter

import numpy as np

from oxitriage.hub.simulation.clinic import MAX_ATTEMPTS
from oxitriage.hub.simulation.programme import PlantedFault, Site, simulate
from oxitriage.hub.surveillance.comparisons import differences
from oxitriage.hub.surveillance.recent import HISTORY_DAYS, RecentVisits
from oxitriage.hub.surveillance.rises import rises
from oxitriage.hub.surveillance.stock import stock_outs

SITES = (
    Site("12 workers", 12, 8),
    Site("5 at 2,800 m", 5, 6, altitude_m=2800),
    Site("2 at 2,800 m", 2, 4, altitude_m=2800),
    Site("1 alone", 1, 4, altitude_m=1200),
)
WAIT_DAYS = 56
REPEAT_DAYS = 28
"""An item that comes back within this time is the same alarm."""

# The fault, its size, and the item that counts as finding it.
FAULTS = {
    "Probe reads 3 points high": ("probe_offset", 3, "spo2 high"),
    "Probe reads 2 points high": ("probe_offset", 2, "spo2 high"),
    "Probe reads 3 points low": ("probe_offset", -3, "spo2 low"),
    "Counts 20% too few breaths": ("miscounts", 0.8, "breathing low"),
    "Counts 25% too many": ("miscounts", 1.25, "breathing high"),
    "Makes up counts near 36": ("invents_counts", 1, "same_counts low"),
    "Readings fail, 6 times the odds": ("failures", 6, "failures high"),
    "Readings fail, 15 times the odds": ("failures", 15, "failures high"),
    "Out of zinc": ("stock_out", 1, "stock"),
    "Diarrhoea triples for 4 weeks": ("diarrhoea", 3, "diarrhoea"),
    "Diarrhoea 6 times, for 4 weeks": ("diarrhoea", 6, "diarrhoea"),
    "Hypoxaemia: 10 more in 100 visits, for 4 weeks": ("hypoxaemia", 10, "hypoxaemia"),
    "Hypoxaemia: 25 more": ("hypoxaemia", 25, "hypoxaemia"),
}


def seen_on(today, programme, sites):
    found, has_reading = programme.findings, programme.failed_attempts < MAX_ATTEMPTS
    visits = RecentVisits(
        days_ago=today - programme.day,
        site=programme.site,
        worker=programme.worker,
        probe=programme.worker,
        **{name: found[name] for name in ("age_days", "temp_c", "breaths_per_min", "cough", "diarrhoea")},
        **{name: np.where(has_reading, found[name], np.nan) for name in ("spo2_pct", "pulse_bpm")},
        spo2_limit_pct=np.array([87 if site.altitude_m > 2500 else 90 for site in sites])[programme.site],
        very_sick=found["chest_indrawing"] | found["lethargic"],
        reading_failed=programme.failed_attempts > 0,
    )
    is_seen = (programme.synced_day <= today) & (visits.days_ago < HISTORY_DAYS)
    return visits.where(is_seen), programme.out_of_stock[is_seen]


def listed(today, programme, sites):
    """Each item's name, site and worker."""
    visits, is_out = seen_on(today, programme, sites)
    items = {
        (f"{found.topic} {'high' if found.observed > found.expected else 'low'}", found.site, found.worker)
        for found in differences(visits)
    }
    items |= {(found.topic, found.site, None) for found in rises(visits)}
    due = zip(*(column[visits.diarrhoea] for column in (visits.days_ago, visits.worker, is_out)), strict=True)
    for found in stock_outs(
        (ago, worker, ["zinc"] * (not out), ["zinc"] * int(out)) for ago, worker, out in due
    ):
        items.add(("stock", visits.site[visits.worker == found.worker][0], found.worker))
    return items


def false_alarms(seed, sites=SITES, *, every_days=7, first_day=HISTORY_DAYS, unevenness=1, rush=1):
    """In a year with no fault, by site and item. `rush` multiplies the visits in two months."""
    rushes = [
        PlantedFault("busy", s.name, first_day + day, rush, days=30) for s in sites for day in (60, 240)
    ]
    programme = simulate(sites, first_day + 365, rushes, seed=seed, unevenness=unevenness)
    alarms, last_listed = Counter(), {}
    for today in range(first_day, first_day + 365, every_days):
        for item in listed(today, programme, sites):
            if today - last_listed.get(item, -np.inf) > REPEAT_DAYS:
                alarms[item[1], item[0]] += 1
            last_listed[item] = today
    return alarms


def days_to_find(name, seed, sites=SITES, *, first_day=HISTORY_DAYS):
    """Plant a fault at every site, and look weekly. For each site, the days until it is listed, or None.

    A fault from day 0 was there from the start, so there is no past to compare with.
    """
    kind, size, item = FAULTS[name]
    is_outbreak = kind in ("diarrhoea", "hypoxaemia")
    scope = {"days": 28} if is_outbreak else {"worker": 0}
    faults = [PlantedFault(kind, site.name, first_day or -100, size, **scope) for site in sites]
    programme = simulate(sites, first_day + WAIT_DAYS + 1, faults, seed=seed)
    first_workers = np.cumsum([0, *(site.workers for site in sites)])
    wanted = [(item, place, None if is_outbreak else first_workers[place]) for place in range(len(sites))]
    waits = {}
    for days in range(seed % 7 + 1, WAIT_DAYS + 1, 7):
        waits = dict.fromkeys(listed(first_day + days, programme, sites), days) | waits
    return [waits.get(item) for item in wanted]
