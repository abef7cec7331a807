"""Resamples the chip's roughly 100 Hz to exactly 75 Hz, by fixed-point linear interpolation.

That attenuates a 4 Hz wave by at most 0.8%, equally in both channels, so their ratio is kept. Anything
above 37.5 Hz aliases to above 25 Hz, far from any pulse.
"""

from micropython import const

from .chip_clock import SECOND
from .wire import FULL_SCALE, MISSING, RATE_HZ

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .outbox import Outbox

_PERIOD = SECOND // RATE_HZ
_WEIGHT_BITS = const(12)  # Times an 18-bit sample, this just fits MicroPython's small integer.
_HALF = const(1 << (_WEIGHT_BITS - 1))


def _interpolate(before: int, after: int, weight: int) -> int:
    if before == FULL_SCALE or after == FULL_SCALE:
        return FULL_SCALE  # A clipped peak must still look clipped.
    return before + (((after - before) * weight + _HALF) >> _WEIGHT_BITS)


class Resampler:
    """Outputs a sample every 1/75 s. It is marked as invalid unless both neighbouring inputs are good."""

    def __init__(self, outbox: "Outbox") -> None:
        self._outbox = outbox
        self._due = _PERIOD  # Time from the last input to the next output.
        self._led1 = self._led2 = 0
        self._mark = MISSING

    def put(self, period: int, led1: int, led2: int, mark: int) -> None:
        """Add an input sample, taken `period` after the last. The period must be under 1/75 s."""
        due = self._due
        if due <= period:
            if mark or self._mark:
                self._outbox.add_sample(0, 0, mark or self._mark)
            else:
                weight = (due << _WEIGHT_BITS) // period
                self._outbox.add_sample(
                    _interpolate(self._led1, led1, weight), _interpolate(self._led2, led2, weight), 0
                )
            due += _PERIOD
        self._due = due - period
        self._led1 = led1
        self._led2 = led2
        self._mark = mark

    def skip(self, span: int) -> None:
        """Output missing samples for this span of time."""
        self._due -= span
        self._mark = MISSING
        while self._due <= 0:
            self._outbox.add_sample(0, 0, MISSING)
            self._due += _PERIOD
