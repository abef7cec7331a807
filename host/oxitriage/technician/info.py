"""A probe's identity, status and log, for a technician."""

from contextlib import closing
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from oxitriage.errors import Fault
from oxitriage.links.board_text import read_log
from oxitriage.links.events import FULL_SCALE, Identity, Status
from oxitriage.links.line import WallClock
from oxitriage.links.probe import Probe, open_usb
from oxitriage.measuring.display import printable
from oxitriage.plurals import counted
from oxitriage.technician.health import DEFAULT_MA, Light, describe_battery, measure_light, settle

if TYPE_CHECKING:
    from oxitriage_sim.probe import VirtualProbe


@dataclass(frozen=True)
class ProbeInfo:
    identity: Identity
    status: Status
    light: Light | None
    simulated: bool

    @classmethod
    def read(cls, probe: Probe, *, simulated: bool) -> "ProbeInfo":
        light = None if settle(probe).fault else measure_light(probe)
        return cls(probe.identity, probe.status, light, simulated)

    def as_json(self) -> dict[str, Any]:
        return {
            **asdict(self.identity),
            "commissioned": self.identity.commissioned,
            "simulated": self.simulated,
            **asdict(self.status),
            "light": asdict(self.light) if self.light else None,
        }

    def as_text(self) -> str:
        identity, status, light = self.identity, self.status, self.light
        counters = status.counters
        coefficients = ", ".join(f"{term:.6g}" for term in identity.coefficients)
        rate = f"{status.chip_rate_hz:.2f} Hz" if status.chip_rate_hz else "rate not yet measured"
        swap = (
            "not checked"
            if not identity.commissioned
            else "swapped, and put right"
            if identity.swapped
            else "in order"
        )
        rows = {
            "Probe": (identity.serial or "no serial number") + (" (simulated)" if self.simulated else ""),
            "Firmware": identity.firmware,
            "Curve": f"{identity.curve_name} ({coefficients})" if identity.commissioned else identity.note,
            "Sensor": status.message or f"running at {rate}",
            "LEDs": f"{swap}; red {status.red_ma:.1f} mA, infrared {status.ir_ma:.1f} mA",
            "Light": f"red {light.red:,} and infrared {light.ir:,} of {FULL_SCALE:,} counts; "
            f"at {DEFAULT_MA:g} mA that is {light.red_at_default:,} and {light.ir_at_default:,}"
            if light
            else "no samples",
            "Battery": describe_battery(status),
            "Up for": f"{timedelta(seconds=int(status.uptime_s))}"
            + (", since the watchdog reset it: see `probe log`" if counters.watchdog_reset else ""),
            "Chip": f"{counted(counters.chip_lost, 'sample')} lost, "
            f"{counted(counters.bus_errors, 'I2C error')}, "
            f"{counted(counters.sensor_restarts, 'restart')}",
            "Queue": f"{counted(counters.queue_lost, 'sample')} lost, "
            f"{counted(counters.send_errors, 'failed send')}",
            "Link": f"{counted(counters.link_lost, 'sample')} lost, "
            f"{counted(counters.restarts, 'probe restart')}",
            "Host": f"{counted(counters.rubbish_bytes, 'stray byte')}, "
            f"{counted(counters.duplicates, 'duplicate')}",
        }
        return "\n".join(printable(f"{label:<9} {value}") for label, value in rows.items())


def board_log(port: str | None, virtual: "VirtualProbe | None", seconds: int) -> str:
    """The text that the board prints over USB in that time."""
    with closing(open_usb(port, virtual)) as line:
        messages = read_log(line, virtual or WallClock(), seconds)
    if not messages:
        raise Fault(f"The board on {line.name} printed nothing: press its reset button while this listens.")
    return "\n".join(messages)
