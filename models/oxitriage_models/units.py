"""The units that ages and measurements are recorded in."""

from oxitriage_models.arithmetic import Number

LOWEST_SPO2_PCT = 30.0
"""The rules refuse a lower value as a typing error. A device's lower reading is raised to it, and refers."""

# Each unit's size and zero, in the first unit of its quantity. A month is WHO's 365.25 / 12 days.
_QUANTITIES: tuple[dict[str, tuple[float, float]], ...] = (
    {"days": (1, 0), "weeks": (7, 0), "months": (30.4375, 0), "years": (365.25, 0)},
    {"mm": (1, 0), "cm": (10, 0)},
    {"C": (1, 0), "F": (5 / 9, 32)},
    {"kg": (1, 0), "g": (0.001, 0)},
    {"%": (1, 0), "fraction": (100, 0)},
)
UNITS = tuple(unit for quantity in _QUANTITIES for unit in quantity)


def alternatives(unit: str) -> tuple[str, ...]:
    """The units of the same quantity, this one first."""
    others = (other for quantity in _QUANTITIES if unit in quantity for other in quantity)
    return tuple(dict.fromkeys((unit, *others)))


def convert(value: Number, *, given: str, wanted: str) -> Number:
    if given == wanted:
        return value
    [quantity] = (quantity for quantity in _QUANTITIES if given in quantity)
    (given_size, given_zero), (wanted_size, wanted_zero) = quantity[given], quantity[wanted]
    return (value - given_zero) * given_size / wanted_size + wanted_zero
