# The kernel itself can import nothing, so its types are here.
from collections.abc import Sequence

from oxitriage_models.arithmetic import Number

LOGIT_BITS: int
STEP_BITS: int
MAX_LOG_ODDS: int
RISK_ONE: int

def log_odds(
    tenths: Sequence[Number],
    intercept: int,
    weights: Sequence[tuple[int, int]],
    tables: Sequence[tuple[int, Sequence[int]]],
) -> Number: ...
def risk(total: Number, logistic: Sequence[int]) -> Number: ...
