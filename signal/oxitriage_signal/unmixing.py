"""Takes motion out of the pulse wave, using the second colour.

Red less the heart's ratio times infrared holds no pulse, only motion and noise. Whatever in infrared follows
it is subtracted: this is adaptive noise cancelling, with that difference as the reference.
"""

from dataclasses import dataclass

import numpy as np

from oxitriage_signal.arrays import TINY, Flags, Floats
from oxitriage_signal.rhythms import Heart
from oxitriage_signal.windows import Windows, loudness, standardised

_LOADING = 0.01  # Diagonal loading. Without it, a slightly wrong ratio would cancel the pulse itself.
_MIXED = 0.02  # The power of the reference, as a share of infrared's.


@dataclass(frozen=True)
class Unmixed:
    slope: Floats  # (seconds, WINDOW)
    wave: Floats  # the same, standardised
    is_mixed: Flags  # the light holds a second colour


def cancel_motion(windows: Windows, heart: Heart) -> Unmixed:
    ir, red = windows.slope[:, 0], windows.slope[:, 1]
    reference = red - heart.ratio[:, None] * ir
    power = np.vecdot(ir, ir) + TINY
    disturbance = np.vecdot(reference, reference) / power
    share = np.vecdot(ir, reference) / power / (disturbance + _LOADING + heart.ratio_margin**2)
    slope = ir - share[:, None] * reference
    return Unmixed(slope, standardised(slope, loudness(slope, windows.known)[1]), disturbance > _MIXED)
