"""Where to look, on simulated programmes: false alarms in quiet years, and planted faults found.

The limits were chosen on seeds under 6,000, and these start there. TRIALS=20 is a quick run.
"""

import os
import statistics
from collections import Counter

from oxitriage.hub.simulation.programme import Site
from tests.benchmarks.report import print_table
from tests.host.hub.surveillance.trials import FAULTS, SITES, WAIT_DAYS, days_to_find, false_alarms

TRIALS = int(os.environ.get("TRIALS", "100"))
SEEDS = range(6000, 6000 + TRIALS)
LARGE = (Site("60 workers", 60, 12),)


def quiet_years(title, seeds, sites=SITES, **options):
    years = [false_alarms(seed, sites, **options) for seed in seeds]
    by_site = [
        [sum(count for (site, _), count in year.items() if site == place) for year in years]
        for place in range(len(sites))
    ]
    causes = Counter(item for year in years for _, item in year.elements())
    cells = [f"{statistics.mean(n):.2f} ({statistics.mean(count > 1 for count in n):.0%})" for n in by_site]
    commonest = ", ".join(f"{item} {count}" for item, count in causes.most_common(5))
    return [title, len(years), *cells, *[""] * (len(SITES) - len(sites)), commonest]


def found(name, **options):
    for waits in zip(*(days_to_find(name, seed, **options) for seed in SEEDS), strict=True):
        days = [wait for wait in waits if wait]
        yield f"{len(days) / len(waits):.0%}" + (f", {statistics.median(days):.0f} d" if days else "")


def main():
    names, few = [site.name for site in SITES], SEEDS[: TRIALS // 2]
    print_table(
        "False alarms a site in a quiet year (must: at most 1), and the share of years with more than one",
        ["", "Years", *names, "Commonest"],
        (
            quiet_years(title, seeds, **options)
            for title, seeds, options in (
                ("Looking weekly", SEEDS, {}),
                ("Looking daily", few, {"every_days": 1}),
                ("Weekly, in the first year", few, {"first_day": 1}),
                ("Weekly; workers and seasons 1.5 times as uneven", few, {"unevenness": 1.5}),
                ("Weekly; visits double in two months of the year", few, {"rush": 2}),
                ("Weekly; one site of 60 workers", few, {"sites": LARGE}),
            )
        ),
    )
    from_the_start = ("Probe reads 3 points high", "Counts 20% too few breaths")
    print_table(
        f"Faults found within {WAIT_DAYS} days, looking weekly, and the median wait; {TRIALS} trials each",
        ["", *names],
        [[name, *found(name)] for name in FAULTS]
        + [[f"{name}, from the start", *found(name, first_day=0)] for name in from_the_start],
    )
