"""A gate is one ground for withholding a reading. Gates are listed in the order that users hear of them."""

import numpy as np

from oxitriage_signal.arrays import Flags
from oxitriage_signal.reasons import Reason

Gates = list[tuple[Reason, Flags]]
"""Each reason with the seconds in which it holds."""


def passed(gates: Gates) -> Flags:
    return ~np.asarray(np.any([closed for _, closed in gates], axis=0))


def first_reasons(gates: Gates, *, otherwise: Reason | None) -> tuple[Reason | None, ...]:
    reasons = [*(reason for reason, _ in gates), otherwise]
    closed = np.array([*(closed for _, closed in gates), np.ones_like(gates[0][1])])
    return tuple(reasons[index] for index in closed.argmax(axis=0).tolist())
