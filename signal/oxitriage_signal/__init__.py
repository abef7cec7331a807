"""Samples to pulse, SpO2 and quality; taps to breathing rate. It needs numpy alone, for the phone."""

from oxitriage_signal.breathing import needs_recount
from oxitriage_signal.curves import CURVES, Curve
from oxitriage_signal.errors import SignalError
from oxitriage_signal.monitor import Monitor, analyze
from oxitriage_signal.readings import Readings
from oxitriage_signal.reasons import Reason
from oxitriage_signal.spot import SpotCheck, is_done, spot_check
from oxitriage_signal.taps import TapRate, TapState, count_rate, tap_rate

__all__ = [
    "CURVES",
    "Curve",
    "Monitor",
    "Readings",
    "Reason",
    "SignalError",
    "SpotCheck",
    "TapRate",
    "TapState",
    "analyze",
    "count_rate",
    "is_done",
    "needs_recount",
    "spot_check",
    "tap_rate",
]
