"""Events in, readings out: the one path of the laptop, the phone and a replayed recording."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from oxitriage.errors import Fault
from oxitriage.links.device import Device, Event, Notice, Pleth, Report
from oxitriage.links.events import Cause, Gap, Identity, Interrupted, LedStep, Samples, Status
from oxitriage.measuring.oximetry import Oximetry
from oxitriage.measuring.reported import ReportGate, doubt_in
from oxitriage.measuring.waveform import Waveform, waveform_of
from oxitriage_signal import Monitor, Readings, Reason, is_done, spot_check

_PARTS_KEPT_APART = 64
_STARTING_S = 3


def _at_the_start(t_s: float, reason: Reason | None) -> Reason | None:
    """A probe's first moments are a gap while its sensor starts, and no cause to check the cable."""
    return Reason.STARTING if reason is Reason.GAP and t_s <= _STARTING_S else reason


class Meter:
    """One measurement with one device."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.waveform = Waveform({})  # of the last feed, for drawing
        self.status: Status | None = None  # the probe's latest
        self._monitor = (
            Monitor(rate_hz=device.rate_hz, curve=device.curve, full_scale=device.full_scale)
            if device.channels
            else None
        )
        self._gate = ReportGate(device.rate_hz) if device.reports else None
        self._joined: list[Readings] = []
        self._parts: list[Readings] = []
        self._latest: Readings | None = None
        self._final: Report | None = None
        self._notice = self._last_fault = Notice()
        self._held: list[LedStep] = []
        self._silent = False
        self._lost: Counter[Cause] = Counter()
        self._last_loss: Cause | None = None

    def feed(self, events: Sequence[Event]) -> Readings:
        """Take the next events, and return the seconds that they complete."""
        for event in events:
            self._note(event)
        waveform = waveform_of([*self._held, *events], self.device.channels)
        # A step names the sample after it, which may not have come yet.
        steps = tuple(step for step in waveform.steps if step < len(waveform))
        self._held = [LedStep(0)] if steps != waveform.steps else []
        return self.feed_waveform(replace(waveform, steps=steps))

    def feed_waveform(self, waveform: Waveform) -> Readings:
        """Take the next samples of a recording that has no events."""
        self.waveform = waveform
        if self._monitor:
            readings = self._monitor.feed(**waveform.arguments)
            readings = self._gate.over(readings) if self._gate else readings
        else:
            readings = self._gate.alone() if self._gate else Readings()
        if len(readings) and readings.t_s[0] <= _STARTING_S:
            readings = replace(readings, reason=tuple(map(_at_the_start, readings.t_s, readings.reason)))
        if len(readings):
            self._latest = readings
            self._parts.append(readings)
            if len(self._parts) == _PARTS_KEPT_APART:  # a second by itself is mostly overhead
                self._joined.append(Readings.join(self._parts))
                self._parts = []
        return readings

    def _note(self, event: Event) -> None:
        if isinstance(event, Status):
            self.status, event = event, Notice.of_status(event)
        if isinstance(event, Samples | Pleth):
            self._silent = False
        elif isinstance(event, Gap):
            self._lost[event.cause] += event.count
            self._last_loss = event.cause
        elif isinstance(event, Notice):
            self._notice = event
            self._last_fault = event if event.reason else self._last_fault
        elif isinstance(event, Report) and self._gate:
            self._gate.add(event)
            self._final = event if event.final and not doubt_in(event) else self._final
        elif isinstance(event, Interrupted):
            self._silent, self._latest = True, None
        elif (
            isinstance(event, Identity)
            and Device.of_probe(event, simulated=self.device.simulated) != self.device
        ):
            raise Fault("The probe's settings changed during the measurement: measure again.")

    @property
    def readings(self) -> Readings:
        """Every second so far."""
        self._joined, self._parts = [Readings.join(self._joined + self._parts)], []
        return self._joined[0]

    def now(self) -> Oximetry:
        """What to show at this moment. It is never an old number."""
        if self._notice.reason:
            return Oximetry(self.device, reason=self._notice.reason, advice=self._notice.advice)
        if self._latest is None:
            return self._nothing(Reason.GAP if self._silent else Reason.STARTING)
        second = Oximetry.of_last_second(self._latest, self.device)
        if second.reason == Reason.GAP and self._last_loss == Cause.room_light:
            return self._nothing(Reason.TOO_BRIGHT)
        return second

    @property
    def done(self) -> bool:
        """The result is known closely enough, so a live check may stop."""
        return bool(self._final) or (self._latest is not None and is_done(self.readings))

    def result(self) -> Oximetry:
        """The spot check of everything so far."""
        if self._final:
            return Oximetry.of_report(self._final, self.device)
        result = Oximetry.of_spot_check(spot_check(self.readings), self.device)
        if result.spo2_pct is not None or result.reason not in (Reason.GAP, Reason.TOO_SHORT):
            return result
        # The signal code saw only that samples were missing. The device said why.
        if self._last_fault.reason:
            return replace(result, reason=self._last_fault.reason, advice=self._last_fault.advice)
        if 2 * self._lost[Cause.room_light] > self._lost.total():
            return self._nothing(Reason.TOO_BRIGHT)
        return self._nothing(Reason.GAP) if self._silent and result.pulse_bpm is None else result

    def _nothing(self, reason: Reason) -> Oximetry:
        return Oximetry(self.device, reason=str(reason), advice=reason.advice)
