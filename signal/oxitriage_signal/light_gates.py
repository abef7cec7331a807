"""Whether there is a wave to look at."""

from oxitriage_signal.gates import Gates
from oxitriage_signal.reasons import Reason
from oxitriage_signal.slopes import DARK_COUNTS, RATE_HZ, is_dead
from oxitriage_signal.windows import Windows

_LEAST_KNOWN = 0.75  # Of the window.
_SILENT = 0.9  # The share of the last second that is lost when the link has stopped.
_LOST_LATELY_S = 0.1  # In the last 3 s: enough to blame the link for a short or patchy window.
_DARK_SHARE = 0.02  # Of the converter's range, where that is known.
_FINGER_LEFT = 1  # The fall in the logarithm of light over 3 s: to about a third.
_FLAT = 1e-4  # A second's loudness, over a typical second's.


def light_gates(windows: Windows, *, raw: bool, full_scale: float | None) -> Gates:
    gates: Gates = [(Reason.GAP, windows.missing[:, -1] > _SILENT)]
    if raw:
        brightest = windows.level.max(axis=1)
        # A few counts jump about from sample to sample. A small level that is smooth is in volts.
        jumpy = windows.known[:, -RATE_HZ:].mean(axis=1) < _LEAST_KNOWN
        dark = (brightest < _DARK_SHARE * (full_scale or 0)) | ((brightest < DARK_COUNTS) & jumpy)
        left = windows.dimming[:, -3:, 0].sum(axis=1) > _FINGER_LEFT
        gates += [
            (Reason.TOO_BRIGHT, windows.clipped[:, -3:].sum(axis=1) > 0),
            (Reason.NO_FINGER, dark | left),
        ]
    patchy = windows.known_share < _LEAST_KNOWN
    return [
        *gates,
        (Reason.GAP, (patchy | windows.is_short) & (windows.missing[:, -3:].sum(axis=1) > _LOST_LATELY_S)),
        (Reason.STARTING, windows.is_short),
        (Reason.MOTION, patchy),
        (Reason.NO_FINGER, windows.loudness[:, -2:].max(axis=1) <= _FLAT * windows.typical_loudness),
    ]


def led_gates(windows: Windows, *, full_scale: float | None) -> Gates:
    """With one LED dark there is still a pulse, but no ratio."""
    dark = is_dead(windows.level.T) | (_DARK_SHARE * (full_scale or 0) > windows.level.T)
    return [(Reason.INFRARED_DARK, dark[0]), (Reason.RED_DARK, dark[1])]
