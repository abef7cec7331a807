"""Automatic gain control: sets the LED currents to keep both channels in the ADC's range."""

from micropython import const

from .wire import FULL_SCALE

DEFAULT_CURRENT = const(35)  # 7 mA, in the chip's steps of 0.2 mA.
_MAX_CURRENT = const(255)

# Peak levels, in counts. The wide dead band keeps changes rare, since each one costs samples.
_TOO_BRIGHT = const(245_000)
_TARGET = const(140_000)
_TOO_DIM = const(60_000)

# Finger detection, on the peak that the maximum current would give. With no finger a high current wastes
# power, and would saturate the ADC when one arrives. The gap between the two levels is hysteresis.
_NO_FINGER = const(8_000)
_FINGER = const(16_000)

_SAMPLES_TO_LOWER = const(10)  # The receiver assumes at least 0.1 s between changes.
_SAMPLES_TO_RAISE = const(40)


def _next_current(current: int, peak: int, may_raise: bool) -> int:
    if peak == FULL_SCALE:
        return max(current // 3, 1)  # Clipped, so the true peak is unknown.
    if peak > _TOO_BRIGHT:
        return max(current * _TARGET // peak, 1)
    if may_raise and peak < _TOO_DIM:
        peak_at_max = peak * _MAX_CURRENT // current
        if peak_at_max < _NO_FINGER:
            return DEFAULT_CURRENT
        if peak_at_max > _FINGER:
            return min(current * _TARGET // peak, _MAX_CURRENT)
    return current


class LedControl:
    def __init__(self) -> None:
        self.led1 = self.led2 = DEFAULT_CURRENT
        self._peak1 = self._peak2 = self._count = 0

    def update(self, peak1: int, peak2: int, count: int) -> bool:
        """Add the peaks of `count` samples taken at the present currents. True if the currents changed."""
        self._peak1 = peak1 = max(peak1, self._peak1)
        self._peak2 = peak2 = max(peak2, self._peak2)
        self._count += count
        may_raise = self._count >= _SAMPLES_TO_RAISE
        if not may_raise and (self._count < _SAMPLES_TO_LOWER or max(peak1, peak2) <= _TOO_BRIGHT):
            return False
        led1 = _next_current(self.led1, peak1, may_raise)
        led2 = _next_current(self.led2, peak2, may_raise)
        changed = led1 != self.led1 or led2 != self.led2
        self.led1, self.led2 = led1, led2
        self._peak1 = self._peak2 = self._count = 0
        return changed
