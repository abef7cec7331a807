"""A probe's identity and status, for a technician."""

from datetime import timedelta

from oxitriage.links.events import FULL_SCALE, Identity, Status
from oxitriage.measuring.display import printable
from oxitriage.plurals import counted
from oxitriage.technician.health import DEFAULT_MA, Light, describe_battery


def describe_probe(identity: Identity, status: Status, light: Light | None, *, simulated: bool) -> str:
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
        "Probe": (identity.serial or "no serial number") + (" (simulated)" if simulated else ""),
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
