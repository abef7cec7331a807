"""Automatic gain control: sets the LED currents to keep both channels in the ADC's range.

A high current wastes power and warms the sensor, so it is held only for a finger with a pulse.
"""

from micropython import const

from .wire import DEFAULT_CURRENT, FULL_SCALE

_MAX_CURRENT = const(255)

# Peak levels, in counts. The wide dead band keeps changes rare, since each one costs samples.
_TOO_BRIGHT = const(245_000)
_TARGET = const(140_000)
_TOO_DIM = const(60_000)
_IDLE = const(2_500)  # The most that an empty sensor is left to read. The host takes it for no finger.

# Finger detection, on how far the peak is from darkness and from the empty sensor's, at the maximum current.
# The gap between the two levels is hysteresis.
_NO_FINGER = const(8_000)
_FINGER = const(16_000)

_SAMPLES_TO_LOWER = const(10)  # The receiver assumes at least 0.1 s between changes.
_SAMPLES_TO_RAISE = const(40)

# Pulse detection, on the range of the batches' means of both channels together. A window is flat if that
# is under 1/4096 of the level or under the noise, which is less than any pulse that can be read.
_WINDOW_SAMPLES = const(200)  # A beat at 30 a minute.
_NOISE = const(34)
_FLAT_WINDOWS_TO_REST = const(5)
_FLAT_WINDOWS_TO_RETRY = const(20)


def _next_current(current: int, peak: int, empty: int, limit: int, may_raise: bool) -> int:
    if peak == FULL_SCALE:
        return max(current // 3, 1)  # Clipped, so the true peak is unknown.
    if peak > _TOO_BRIGHT:
        return max(current * _TARGET // peak, 1)
    if may_raise:
        peak_at_max = peak * _MAX_CURRENT // current
        empty_at_max = empty * _MAX_CURRENT // DEFAULT_CURRENT
        distance = min(peak_at_max, abs(peak_at_max - empty_at_max) - (empty_at_max >> 3))
        if distance < _NO_FINGER:
            return DEFAULT_CURRENT * _IDLE // max(empty, _IDLE)
        if distance > _FINGER and peak < _TOO_DIM:
            current = current * _TARGET // peak
    return min(current, limit)


class LedControl:
    def __init__(self, empty: "tuple[int, int]") -> None:
        self.empty = empty  # What each LED gives with nothing on the sensor, at the default current.
        self.led1 = self.led2 = DEFAULT_CURRENT
        self._peak1 = self._peak2 = self._count = 0
        self._lowest = self._highest = self._window = self._flat_windows = 0

    def update(self, peak1: int, peak2: int, total: int, count: int) -> bool:
        """Add the peaks and the sum of `count` samples at the present currents. True if those changed."""
        self._look_for_pulse(total // count, count)
        self._peak1 = peak1 = max(peak1, self._peak1)
        self._peak2 = peak2 = max(peak2, self._peak2)
        self._count += count
        may_raise = self._count >= _SAMPLES_TO_RAISE
        if not may_raise and (self._count < _SAMPLES_TO_LOWER or max(peak1, peak2) <= _TOO_BRIGHT):
            return False
        limit = DEFAULT_CURRENT if self._flat_windows >= _FLAT_WINDOWS_TO_REST else _MAX_CURRENT
        led1 = _next_current(self.led1, peak1, self.empty[0], limit, may_raise)
        led2 = _next_current(self.led2, peak2, self.empty[1], limit, may_raise)
        changed = led1 != self.led1 or led2 != self.led2
        self.led1, self.led2 = led1, led2
        self._peak1 = self._peak2 = self._count = 0
        if changed:
            self._window = 0
        return changed

    def _look_for_pulse(self, mean: int, count: int) -> None:
        if not self._window or mean < self._lowest:
            self._lowest = mean
        if not self._window or mean > self._highest:
            self._highest = mean
        self._window += count
        if self._highest - self._lowest > _NOISE and self._highest - self._lowest > mean >> 12:
            self._flat_windows = self._window = 0
        elif self._window >= _WINDOW_SAMPLES:
            self._flat_windows = (self._flat_windows + 1) % _FLAT_WINDOWS_TO_RETRY
            self._window = 0
