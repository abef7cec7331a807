"""Readings as words. SpO2 is only ever rounded down, so that it cannot be lifted over a decision limit."""

import math
from enum import StrEnum

from oxitriage.measuring.oximetry import Oximetry
from oxitriage_signal import Readings, Reason

LOWEST_SHOWN_PCT = 70  # oximeters are calibrated from 70 to 100
_GOOD_SQI = 70
_NOTHING_AMISS = (None, Reason.NO_CURVE, Reason.ONE_CHANNEL)


class Grade(StrEnum):
    """How a second of waveform is coloured."""

    GOOD = "good"
    FAIR = "fair"
    NONE = "no reading"
    STARTING = "starting"


def grades(readings: Readings) -> list[Grade]:
    def grade(pulse_bpm: float, spo2_pct: float, sqi: float, reason: Reason | None) -> Grade:
        if math.isnan(pulse_bpm) and math.isnan(spo2_pct):
            return Grade.STARTING if reason is Reason.STARTING else Grade.NONE
        return Grade.FAIR if sqi < _GOOD_SQI or reason not in _NOTHING_AMISS else Grade.GOOD

    return list(map(grade, readings.pulse_bpm, readings.spo2_pct, readings.sqi, readings.reason))


def show_spo2(spo2_pct: float | None) -> str:
    if spo2_pct is None:
        return "--"
    return f"below {LOWEST_SHOWN_PCT}%" if spo2_pct < LOWEST_SHOWN_PCT else f"{math.floor(spo2_pct)}%"


def show_pulse(pulse_bpm: float | None) -> str:
    return "--" if pulse_bpm is None else f"{pulse_bpm:.0f}/min"


def show_quality(sqi: float | None) -> str:
    return "--" if sqi is None else f"{sqi:.0f}/100"


def printable(text: str) -> str:
    """Text from a device or a file, with nothing left in it that a terminal would obey."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def describe(oximetry: Oximetry) -> list[str]:
    """A result, a line to each value that it has."""
    device = oximetry.device
    source = f"curve {device.curve.name}" if device.curve else "its own SpO2" if device.reports else None
    rows = {
        "SpO2": show_spo2(oximetry.spo2_pct),
        "Pulse": show_pulse(oximetry.pulse_bpm),
        "95% range": ", ".join(
            f"{label} {math.floor(interval[0])}-{math.ceil(interval[1])}"
            for label, interval in (
                ("SpO2", oximetry.spo2_interval_pct),
                ("pulse", oximetry.pulse_interval_bpm),
            )
            if interval
        ),
        "Quality": oximetry.sqi is not None and show_quality(oximetry.sqi),
        "Perfusion": oximetry.perfusion_pct is not None and f"{oximetry.perfusion_pct:.2g}%",
        "Ratio": oximetry.spo2_pct is None and oximetry.ratio is not None and f"{oximetry.ratio:.3f}",
        "From": ", ".join(filter(None, [device.name, source])),
    }
    lines = [f"{label:<10} {value}" for label, value in rows.items() if value]
    if oximetry.reason:
        missing = "SpO2" if oximetry.pulse_bpm else "reading" if oximetry.spo2_pct is None else "pulse"
        lines.append(f"No {missing} ({oximetry.reason.replace('_', ' ')}). {oximetry.advice}")
    return [printable(line) for line in (*lines, oximetry.caution) if line]
