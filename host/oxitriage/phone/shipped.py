"""The constants that the build writes into the phone's script, for use before Python has started."""

from datetime import UTC, datetime
from typing import TypedDict

from oxitriage.links.oximeters import nonin
from oxitriage.links.oximeters.receivers import PROFILES
from oxitriage.phone.engine.consulting import form
from oxitriage.phone.engine.shapes import Form
from oxitriage.phone.practice import CASES, PracticeCase
from oxitriage_models import Action, ages
from oxitriage_probe import wire


class ProbeConstants(TypedDict):
    baud: int
    service: str
    stream: str
    command: str
    gate: str
    write_bytes: int


class OximeterProfile(TypedDict):
    service: str
    characteristics: list[str]
    name_prefix: str | None


class Shipped(TypedDict):
    app_version: str
    built_at: str
    form: Form
    actions: list[Action]
    """The least urgent first."""
    days_in: dict[str, float]
    shown_ages: list[tuple[int, int, str]]
    """Each first day, count and unit, in order."""
    practice: dict[str, PracticeCase]
    probe: ProbeConstants
    oximeters: dict[str, OximeterProfile]
    """Those that use Bluetooth Low Energy."""
    nonin_baud: int


def shipped(app_version: str) -> Shipped:
    return {
        "app_version": app_version,
        "built_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "form": form(None),
        "actions": sorted(Action, key=lambda action: action.rank),
        "days_in": ages.DAYS_IN,
        "shown_ages": ages.shown_ages(),
        "practice": CASES,
        "probe": {
            "baud": wire.BAUD,
            "service": wire.SERVICE_UUID,
            "stream": wire.STREAM_UUID,
            "command": wire.COMMAND_UUID,
            "gate": wire.GATE_UUID,
            "write_bytes": wire.PACKET_BYTES,
        },
        "oximeters": {
            kind: {
                "service": profile.service_uuid,
                "characteristics": list(profile.characteristic_uuids),
                "name_prefix": profile.name_prefix,
            }
            for kind, profile in PROFILES.items()
        },
        "nonin_baud": nonin.BAUD,
    }
