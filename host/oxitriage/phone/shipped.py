"""The constants that the build writes into the phone's script, for use before Python has started."""

from datetime import UTC, datetime
from typing import TypedDict

from oxitriage.phone.engine.consulting import form
from oxitriage.phone.engine.shapes import Form
from oxitriage.phone.practice import AGES_MONTHS
from oxitriage_models import Action, ages
from oxitriage_probe import wire


class ProbeConstants(TypedDict):
    baud: int
    rate_hz: int
    service: str
    stream: str
    command: str
    gate: str
    write_bytes: int


class Shipped(TypedDict):
    app_version: str
    built_at: str
    form: Form
    actions: list[Action]
    """The least urgent first."""
    days_in: dict[str, float]
    shown_ages: list[tuple[int, int, str]]
    """Each first day, count and unit, in order."""
    practice_ages_months: dict[str, int]
    probe: ProbeConstants


def shipped(app_version: str) -> Shipped:
    return {
        "app_version": app_version,
        "built_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "form": form(None),
        "actions": sorted(Action, key=lambda action: action.rank),
        "days_in": ages.DAYS_IN,
        "shown_ages": ages.shown_ages(),
        "practice_ages_months": AGES_MONTHS,
        "probe": {
            "baud": wire.BAUD,
            "rate_hz": wire.RATE_HZ,
            "service": wire.SERVICE_UUID,
            "stream": wire.STREAM_UUID,
            "command": wire.COMMAND_UUID,
            "gate": wire.GATE_UUID,
            "write_bytes": wire.PACKET_BYTES,
        },
    }
