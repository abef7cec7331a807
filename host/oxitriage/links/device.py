"""The measuring device's description, and the events from our probe and from other oximeters."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from oxitriage.links import events
from oxitriage.links.events import FULL_SCALE, RATE_HZ, Identity, Status
from oxitriage_signal import Curve, Reason

PROBE = "oxitriage probe"
RED_AND_IR = ("red", "ir")
PLETH = ("pleth",)


@dataclass(frozen=True)
class Device:
    """Where a measurement came from. It travels with every recording and result."""

    model: str
    rate_hz: float
    channels: tuple[str, ...]  # as `oxitriage_signal.analyze` names them; none if there is no waveform
    serial: str | None = None
    firmware: str | None = None
    full_scale: int | None = None
    curve: Curve | None = None
    reports: bool = False  # it computes SpO2 itself
    # the reason, for an uncommissioned probe, whose red and infrared may be swapped
    uncommissioned: str | None = None
    simulated: bool = False

    @classmethod
    def of_probe(cls, identity: Identity, *, simulated: bool = False) -> Self:
        ready = identity.commissioned
        return cls(
            PROBE,
            RATE_HZ,
            RED_AND_IR,
            serial=identity.serial,
            firmware=identity.firmware,
            full_scale=FULL_SCALE,
            curve=Curve(identity.curve_name, identity.coefficients)
            if ready and identity.curve_name
            else None,
            uncommissioned=None if ready else identity.note or "This probe is not commissioned.",
            simulated=simulated,
        )

    @property
    def name(self) -> str:
        return " ".join(filter(None, ["simulated" if self.simulated else None, self.model, self.serial]))

    @property
    def gives_spo2(self) -> bool:
        """Without a curve or an SpO2 of its own, a device's missing SpO2 says nothing about the child."""
        return self.curve is not None or self.reports

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        curve = Curve(**fields["curve"]) if fields["curve"] else None
        typed: dict[str, Any] = {"channels": tuple(fields["channels"]), "curve": curve}
        return cls(**fields | typed)


@dataclass(frozen=True)
class Pleth:
    """Samples of another oximeter's one processed channel, from `index` on."""

    index: int
    values: tuple[int, ...]


@dataclass(frozen=True)
class Report:
    """Another oximeter's own numbers, as they stood at sample `index`."""

    index: int
    spo2_pct: float | None = None
    pulse_bpm: float | None = None
    perfusion_pct: float | None = None
    trouble: Reason | None = None  # the oximeter's own quality flag
    final: bool = False  # its own finished spot check, not a running value


@dataclass(frozen=True)
class Notice:
    """A device fault, which lasts until the next notice. A notice with no `reason` clears it."""

    reason: str | None = None
    advice: str | None = None

    @classmethod
    def of_status(cls, status: Status) -> Self:
        return cls(str(status.condition), status.message) if status.fault else cls()


Event = events.Event | Pleth | Report | Notice
