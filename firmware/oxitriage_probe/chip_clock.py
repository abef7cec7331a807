"""Clock recovery: times the chip's samples against the ESP32's crystal.

The chip's oscillator may be 1.5% off, which is 3 beats/min at 200. So its period is measured, and a
phase-locked loop adjusts it to keep the samples' times in step with their arrival.

Time is in thirds of a microsecond, which makes a 75 Hz period an integer.
"""

from micropython import const

from . import wire
from .max30102 import MAX_OVERFLOW, SensorFault

SECOND = const(3_000_000)

_MIN_PERIOD = const(SECOND // 110)  # A rate more than 10% from 100 Hz is a fault.
_MAX_PERIOD = const(SECOND // 90)
_WINDOW = const(SECOND // 2)
_MAX_SPAN = const(SECOND * 160)  # Averaging this long resolves 0.01%, and fits in 31 bits.
_PHASE_GAIN_SHIFT = const(7)  # A phase error is corrected over about 128 samples.
_MAX_PHASE_ERROR = const(SECOND // 25)


class ChipClock:
    def __init__(self) -> None:
        self.lag = 0  # Elapsed time not yet output as samples or gaps.
        self.rate_chz = 0
        self.reset()

    def reset(self) -> None:
        self.period = 0  # Unknown.
        self._span = self._count = 0
        self._window_span = self._window_count = 0

    def measure(self, elapsed: int, count: int, lost: int) -> None:
        """Update the period from the samples taken in `elapsed`. Raises SensorFault for a wrong rate."""
        if lost == MAX_OVERFLOW and elapsed > _WINDOW:
            return  # The loop stalled, and the overflow counter saturated.
        self._window_span += elapsed
        self._window_count += count + lost
        if self._window_span < _WINDOW:
            return
        span, count = self._window_span, self._window_count
        if not count or not _MIN_PERIOD <= span // count <= _MAX_PERIOD:
            self.rate_chz = min(count * 100_000 // (span // (SECOND // 1000)), 0xFFFF)
            raise SensorFault(wire.WRONG_RATE)
        self._window_span = self._window_count = 0
        if self._span > _MAX_SPAN:  # Forget the older half.
            self._span -= (self._count >> 1) * self.period
            self._count -= self._count >> 1
        self._span += span
        self._count += count
        self.period = (self._span + (self._count >> 1)) // self._count
        self.rate_chz = (SECOND * 100 + (self.period >> 1)) // self.period

    def locked_period(self, count: int, lost: int) -> int:
        """The period with its phase correction. Raises SensorFault if the phase error is too large."""
        period = self.period
        # The newest sample is, on average, half a period old.
        phase_error = self.lag - (count + lost) * period - (period >> 1)
        if lost == MAX_OVERFLOW and phase_error > 0:
            return period
        if not -_MAX_PHASE_ERROR < phase_error < _MAX_PHASE_ERROR:
            raise SensorFault(wire.STARTING)
        return period + (phase_error >> _PHASE_GAIN_SHIFT)
