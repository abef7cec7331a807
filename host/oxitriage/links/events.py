"""The events that a probe sends over any link.

`Samples` and `Gap` events are contiguous: each starts where the last one ended, from index 0.
"""

from dataclasses import dataclass
from enum import StrEnum

from oxitriage_probe.wire import FULL_SCALE as FULL_SCALE
from oxitriage_probe.wire import RATE_HZ as RATE_HZ


@dataclass(frozen=True, slots=True)
class Samples:
    """Valid raw counts. The channels of a board with swapped LEDs are already corrected."""

    index: int
    red: tuple[int, ...]
    ir: tuple[int, ...]


class Cause(StrEnum):
    link = "link"
    sensor = "sensor"
    room_light = "room_light"
    led_step = "led_step"
    restart = "restart"  # The only kind whose length comes from the host's clock.


@dataclass(frozen=True, slots=True)
class Gap:
    index: int
    count: int
    cause: Cause


@dataclass(frozen=True, slots=True)
class LedStep:
    """The first sample at a new LED current, or after a loss long enough to have hidden a change."""

    index: int


@dataclass(frozen=True, slots=True)
class Identity:
    firmware: str
    serial: str | None = None
    swapped: bool = False
    curve_name: str | None = None
    coefficients: tuple[float, ...] = ()  # SpO2 from the ratio, lowest power first.
    note: str | None = None  # Why there is no curve.

    @property
    def commissioned(self) -> bool:
        return self.curve_name is not None


class Condition(StrEnum):
    """In the order of their codes on the wire."""

    ok = "ok"
    starting = "starting"
    red_check = "red_check"
    no_sensor = "no_sensor"
    wrong_part = "wrong_part"
    bus_fault = "bus_fault"
    settings_refused = "settings_refused"
    wrong_rate = "wrong_rate"
    brownout = "brownout"


@dataclass(frozen=True, slots=True)
class Counters:
    """Sample losses at each stage. The probe's counters reset when it restarts; the host's do not."""

    chip_lost: int  # The chip's FIFO overflowed: the firmware was late.
    bus_errors: int
    sensor_restarts: int
    queue_lost: int  # The probe's queue overflowed: the radio was slow. These are part of `link_lost`.
    send_errors: int
    link_lost: int  # Counted by the host: all that left the sampler and did not arrive.
    restarts: int
    rubbish_bytes: int
    duplicates: int
    watchdog_reset: bool


@dataclass(frozen=True, slots=True)
class Status:
    condition: Condition
    message: str | None
    battery_pct: int | None
    battery_low: bool
    red_ma: float
    ir_ma: float
    chip_rate_hz: float | None
    uptime_s: float
    counters: Counters

    @property
    def fault(self) -> bool:
        return self.condition not in (Condition.ok, Condition.starting, Condition.red_check)


@dataclass(frozen=True, slots=True)
class Interrupted:
    """The probe has stopped sending, so displayed numbers are stale. A `Gap` follows when it resumes."""


Event = Samples | Gap | LedStep | Identity | Status | Interrupted
