"""Reads the sensor and recovers from its faults. Every 1/75 s gets a sample, valid or marked as a gap.

After any fault the chip is reset, and its rate is measured for half a second before samples are valid
again. The condition reports the fault until then.
"""

import errno
from time import ticks_diff, ticks_us

from micropython import const

from . import wire
from .chip_clock import SECOND, ChipClock
from .led_control import LedControl
from .max30102 import MAX_OVERFLOW, SAMPLE_BYTES, SensorFault
from .resampler import Resampler

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .max30102 import Max30102
    from .outbox import Outbox

_RETRY = SECOND // 5
_RED_CHECK = SECOND * 120
_ROOM_LIGHT_HOLD = SECOND // 4  # Reading the FIFO may clear the flag (datasheet p. 13).
_NEARLY_FULL = const(28)
_MAX_READ_US = const(10_000)  # A full FIFO takes 4.5 ms.


class Sampler:
    def __init__(self, chip: "Max30102", outbox: "Outbox", empty: "tuple[int, int]") -> None:
        self.condition = wire.STARTING
        self.lost = self.bus_errors = self.restarts = 0
        self.chip = chip
        self.clock = ChipClock()
        self.leds = LedControl(empty)
        self._outbox = outbox
        self._resampler = Resampler(outbox)
        self._last_tick_us = ticks_us()
        self._running = False
        self._start_in = 0  # Time until the chip is next started.
        self._room_light_hold = 0  # Time for which samples are still marked for room light.
        self._settling = 0  # Samples still to come that an LED change may have affected.

    def poll(self) -> None:
        """Call more often than every 0.32 s, which is what the chip's FIFO holds."""
        try:
            if self._running:
                self._drain()
            else:
                self._start_in -= self._tick()
                if self._start_in <= 0:
                    self._start()
        except SensorFault as fault:
            self._fail(fault.args[0])
        except OSError as error:
            self._fail(wire.NO_SENSOR if error.errno == errno.ENODEV else wire.BUS_FAULT)
        if self.condition != wire.OK:
            self._skip(self.clock.lag)

    def red_check(self, on: bool) -> None:
        """Light LED 1 alone for two minutes, so that a technician can see whether it is the red one."""
        self._running = False
        self._start_in = 0
        self.condition = wire.STARTING
        if on:
            try:
                self.chip.start(wire.DEFAULT_CURRENT * 2, 0, True)
            except (SensorFault, OSError):
                return  # The next poll reports the fault.
            self._start_in = _RED_CHECK
            self.condition = wire.RED_CHECK

    def stop(self) -> None:
        try:
            self.chip.shut_down()
        except OSError:
            pass  # No sensor answers, so none is drawing current.

    def _start(self) -> None:
        if self.condition == wire.RED_CHECK:
            self.condition = wire.STARTING
        self.chip.start(self.leds.led1, self.leds.led2, False)
        self._tick()
        self.clock.reset()
        self._running = True

    def _fail(self, condition: int) -> None:
        self.restarts += self._running
        self.bus_errors += condition == wire.BUS_FAULT
        self.condition = condition
        self._running = False
        self._start_in = _RETRY

    def _tick(self) -> int:
        now_us = ticks_us()
        elapsed = ticks_diff(now_us, self._last_tick_us) * 3
        self._last_tick_us = now_us
        self.clock.lag += elapsed
        return elapsed

    def _skip(self, span: int) -> None:
        if span > 0:
            self.clock.lag -= span
            self._resampler.skip(span)

    def _drain(self) -> None:
        chip, clock = self.chip, self.clock
        count = chip.available()
        elapsed = self._tick()
        chip.read(count)
        if count >= _NEARLY_FULL and ticks_diff(ticks_us(), self._last_tick_us) > _MAX_READ_US:
            # The read stalled, so the FIFO may have overflowed, and reading cleared the overflow counter.
            raise SensorFault(wire.STARTING)
        self._room_light_hold = (
            _ROOM_LIGHT_HOLD if chip.room_light else max(self._room_light_hold - elapsed, 0)
        )
        # Check the phase first, so that uncounted losses are not reported as a wrong rate.
        period = clock.locked_period(count, chip.lost) if self.condition == wire.OK else 0
        clock.measure(elapsed, count, chip.lost)
        self._process(count, period)
        if not period:
            if clock.period:
                self._skip(clock.lag - (clock.period >> 1))
                self.condition = wire.OK
        elif chip.lost:
            span = clock.lag - (period >> 1) if chip.lost == MAX_OVERFLOW else chip.lost * period
            self.lost += (span + period + SECOND // 150) // (SECOND // 75)
            self._skip(span)

    def _process(self, count: int, period: int) -> None:
        """Resample the samples just read, if their period is known, and adjust the LED currents."""
        data, resampler = self.chip.data, self._resampler
        batch_mark = wire.ROOM_LIGHT if self._room_light_hold else wire.GOOD
        peak1 = peak2 = total = good = offset = 0
        for _ in range(count):
            led1 = (data[offset] & 3) << 16 | data[offset + 1] << 8 | data[offset + 2]
            led2 = (data[offset + 3] & 3) << 16 | data[offset + 4] << 8 | data[offset + 5]
            offset += SAMPLE_BYTES
            mark = batch_mark
            if self._settling:
                self._settling -= 1
                mark = wire.SETTLING
            elif not mark:
                good += 1
                total += led1 + led2
                if led1 > peak1:
                    peak1 = led1
                if led2 > peak2:
                    peak2 = led2
            if period:
                resampler.put(period, led1, led2, mark)
        self.clock.lag -= count * period
        leds = self.leds
        if good and leds.update(peak1, peak2, total, good):
            self._outbox.steps += 1
            # Those in the FIFO, the one being averaged, and one spare: no settling time is specified.
            self._settling = self.chip.set_currents(leds.led1, leds.led2) + 2
