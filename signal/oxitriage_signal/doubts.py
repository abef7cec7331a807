"""The likeliest cause of a doubt, which chooses the advice. Nothing here withholds a reading."""

from oxitriage_signal.arrays import Flags
from oxitriage_signal.count_gates import CLEARLY_SKEWED, SETTLED_S, is_a_tone
from oxitriage_signal.counting import Count
from oxitriage_signal.gates import Gates
from oxitriage_signal.reasons import Reason
from oxitriage_signal.windows import Windows

_WEAK_PCT = 0.3  # Of perfusion.
_BURST = 2  # A second's loudness, over a typical second's.


def explain(
    doubt: Flags,
    windows: Windows,
    count: Count,
    *,
    raw: bool,
    rival: Flags | bool = False,
    mixed: Flags | bool = False,
) -> Gates:
    """`rival` and `mixed` are what two colours show: a second rhythm, and light of a second colour."""
    perfusion_pct = (
        100 * windows.typical_loudness / 3
    )  # A pulse moves the wave by about a third of its slope.
    causes = {
        Reason.GAP: windows.is_holed & windows.missing.any(axis=1),
        Reason.STARTING: windows.filled_s < SETTLED_S,
        Reason.TWO_RHYTHMS: rival & mixed,
        Reason.NOT_A_PULSE: raw & is_a_tone(count),
        Reason.WEAK_PULSE: raw & (perfusion_pct < _WEAK_PCT),
        Reason.MOTION: mixed | (windows.loudness.max(axis=1) > _BURST * windows.typical_loudness),
        Reason.UPSIDE_DOWN: (not raw) & (count.shape.skew < -CLEARLY_SKEWED),
        Reason.UNCLEAR_PULSE: True,
    }
    return [(reason, doubt & holds) for reason, holds in causes.items()]
