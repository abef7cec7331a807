"""The admission risk in fixed-point arithmetic, from tables that `quantized.py` makes.

There are no imports, and no branches on values, so these lines take ints or numpy arrays (with arrays for
tables) and run unchanged on MicroPython. `quantized.py` refuses tables that could carry any value here
outside MicroPython's 31-bit small integers.
"""

LOGIT_BITS = 24  # Log odds are in units of 2**-24.
STEP_BITS = 5  # The logistic table has 2**5 entries to a unit of log odds,
MAX_LOG_ODDS = 12  # from -12 to 12, beyond which the risk is within 7 millionths of 0 or 1.
RISK_ONE = 1_000_000  # Risks are in millionths.

_FRACTION_BITS = 12
_SPAN = 2 * MAX_LOG_ODDS << LOGIT_BITS


def log_odds(tenths, intercept, weights, tables):
    """`tenths` holds each input in tenths of its unit, above the lowest that it can be.

    `weights` pairs an input's position with its weight, and `tables` with its lookup table.
    """
    total = intercept
    for position, weight in weights:
        total = total + weight * tenths[position]
    for position, table in tables:
        total = total + table[tenths[position]]
    return total


def risk(total, logistic):
    """The logistic of `log_odds`, interpolated between two entries of the table."""
    x = total + (MAX_LOG_ODDS << LOGIT_BITS)
    x = x * (x > 0)
    x = x - (x - (_SPAN - 1)) * (x >= _SPAN)
    entry = x >> (LOGIT_BITS - STEP_BITS)
    fraction = (x >> (LOGIT_BITS - STEP_BITS - _FRACTION_BITS)) & ((1 << _FRACTION_BITS) - 1)
    below = logistic[entry]
    return below + ((logistic[entry + 1] - below) * fraction >> _FRACTION_BITS)
