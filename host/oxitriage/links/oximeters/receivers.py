"""From another oximeter's bytes to events. No port or clock is touched, so the phone runs this too."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from oxitriage.links.device import Device, Event
from oxitriage.links.events import Interrupted
from oxitriage.links.oximeters import bci, nonin, nonin_le, plx
from oxitriage.links.oximeters.numeric import NumericDecoder
from oxitriage.links.oximeters.stream import StreamDecoder
from oxitriage.links.source import Oximeter

MAX_TEXT_CHARS = 40
_PROMPT_AFTER_S = 2
_INTERRUPTED_AFTER_S = 1.5

Values = Sequence[tuple[str, bytes]]
"""What arrived, each with its characteristic's UUID, or "" on a serial port."""


@dataclass(frozen=True)
class Profile:
    service_uuid: str
    characteristic_uuids: tuple[str, ...]  # whichever of these the oximeter has
    name_prefix: str | None = None  # for a model that does not advertise its service


PROFILES = {
    Oximeter.BCI: Profile(bci.SERVICE_UUID, (bci.DATA_UUID,), bci.NAME),
    Oximeter.NONIN_LE: Profile(nonin_le.SERVICE_UUID, (nonin_le.DATA_UUID,), nonin_le.NAME_PREFIX),
    Oximeter.PLX: Profile(plx.SERVICE_UUID, (plx.CONTINUOUS_UUID, plx.SPOT_CHECK_UUID)),
}


def named(device: Device, name: str) -> Device:
    """Add what the oximeter calls itself, which is untrusted text."""
    name = "".join(filter(str.isprintable, name)).strip()[:MAX_TEXT_CHARS]
    return replace(device, model=f"{device.model} ({name})") if name else device


class WaveformReceiver:
    """An oximeter that streams a waveform. Its samples are not numbered, so the host's clock times gaps."""

    def __init__(self, decoder: StreamDecoder, prompt: bytes = b"") -> None:
        self.silent_s = 0.0
        self._decoder, self._prompt = decoder, prompt
        self._lost_s = 0.0

    @property
    def device(self) -> Device | None:
        return self._decoder.device

    def feed(self, values: Values, waited_s: float, now: datetime) -> list[Event]:
        """`waited_s` is how long the host listened for these values, and `now` the local time."""
        if events := self._decoder.feed(b"".join(value for _, value in values)):
            self.silent_s = self._lost_s = 0.0
            return events
        self.silent_s += waited_s
        if self.device is None or self.silent_s <= _INTERRUPTED_AFTER_S:
            return []
        rate_hz = self.device.rate_hz
        events = self._decoder.lose(round(self.silent_s * rate_hz) - round(self._lost_s * rate_hz))
        events += [] if self._lost_s else [Interrupted()]
        self._lost_s = self.silent_s
        return events

    def outgoing(self) -> bytes:
        """The prompt, once, if nothing that can be read has come."""
        if self.device or self.silent_s <= _PROMPT_AFTER_S:
            return b""
        prompt, self._prompt = self._prompt, b""
        return prompt


class NumericReceiver:
    """An oximeter that sends only numbers."""

    silent_s = 0.0  # Silence is no fault: one that makes spot checks sends nothing until it has a result.

    def __init__(self, decoder: NumericDecoder) -> None:
        self.device = decoder.device
        self._decoder = decoder
        self._elapsed_s = 0.0

    def feed(self, values: Values, waited_s: float, now: datetime) -> list[Event]:
        self._elapsed_s += waited_s
        events = [event for uuid, value in values for event in self._decoder.feed(uuid, value, now)]
        return events + self._decoder.tick(self._elapsed_s)

    def outgoing(self) -> bytes:
        return b""


def receiver_for(kind: Oximeter) -> WaveformReceiver | NumericReceiver:
    match kind:
        case Oximeter.NONIN:
            return WaveformReceiver(nonin.NoninDecoder(), nonin.SELECT_FORMAT_2)
        case Oximeter.BCI:
            return WaveformReceiver(bci.BciDecoder())
        case Oximeter.NONIN_LE:
            return NumericReceiver(nonin_le.NoninLeDecoder())
        case Oximeter.PLX:
            return NumericReceiver(plx.PlxDecoder())
