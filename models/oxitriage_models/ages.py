"""How an age is rounded: up to whole days when it is stated, and down to whole units when it is shown."""

import math

from oxitriage_models import units

DAYS_IN = {
    unit[:-1]: float(units.convert(1, given=unit, wanted="days")) for unit in units.alternatives("days")
}
OLDEST_YEARS = 150


def whole_days(stated_days: float) -> int:
    """Six months is 182.6 days and five years 1826.25, and each must reach the limit named after it."""
    return math.ceil(stated_days)


def first_day(count: int, unit: str) -> int:
    """The age in days from which a child is shown as so many units old. A first birthday can be day 365."""
    return math.ceil(count * DAYS_IN[unit] - 0.5)


def completed(age_days: float, unit: str) -> int:
    count = math.floor(age_days / DAYS_IN[unit])
    return count + (age_days >= first_day(count + 1, unit))


def shown_ages() -> list[tuple[int, int, str]]:
    """Each first day, count and unit in order, for the phone to look up. Before the first, it shows days."""
    months = [(first_day(count, "month"), count, "month") for count in range(2, 24)]
    return months + [(first_day(count, "year"), count, "year") for count in range(2, OLDEST_YEARS + 1)]
