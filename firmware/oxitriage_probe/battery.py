"""Battery gauge for one lithium cell, measured through a divider that halves its voltage."""

from micropython import const

from . import wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from machine import ADC

# Charge is interpolated linearly between these voltages, so it is only a rough guide.
_EMPTY_MV = const(3400)
_FULL_MV = const(4150)
_ABSENT_MV = const(2500)  # Too low to run the board, so there is no battery and USB powers it.
_LOW_PCT = const(20)
_RECOVERED_PCT = const(30)  # Hysteresis, so that the warning does not flicker.


class Battery:
    def __init__(self, adc: "ADC") -> None:
        self.pct = wire.NO_BATTERY
        self.low = False
        self._adc = adc
        self._mv = 0

    def measure(self) -> None:
        mv = self._adc.read_uv() // 500
        # Exponential smoothing, because the radio's transmissions make single readings dip.
        self._mv = mv if min(mv, self._mv) < _ABSENT_MV else (3 * self._mv + mv) // 4
        if self._mv < _ABSENT_MV:
            self.pct = wire.NO_BATTERY
        else:
            self.pct = max(0, min(100, (self._mv - _EMPTY_MV) * 100 // (_FULL_MV - _EMPTY_MV)))
        self.low = self.pct < (_RECOVERED_PCT if self.low else _LOW_PCT)
