"""The result of a measurement, or of one second of it."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from oxitriage.links.device import Device, Report
from oxitriage_models.units import LOWEST_SPO2_PCT
from oxitriage_signal import Readings, Reason, SpotCheck


def rounded_down(spo2_pct: ArrayLike) -> NDArray[np.float64]:
    """To a tenth, and never up: 89.97 must not reach the rules as 90."""
    return np.maximum(np.floor(np.asarray(spo2_pct, np.float64) * 10 + 1e-9) / 10, LOWEST_SPO2_PCT)


def _outward(interval: tuple[float, float] | None) -> tuple[float, float] | None:
    return interval and (math.floor(interval[0] * 10) / 10, math.ceil(interval[1] * 10) / 10)


@dataclass(frozen=True)
class Oximetry:
    """Vitals, None where there is no reading. `reason` and `advice` say why SpO2, or more, is missing."""

    device: Device
    pulse_bpm: float | None = None
    spo2_pct: float | None = None
    ratio: float | None = None
    sqi: float | None = None
    perfusion_pct: float | None = None
    breaths_per_min: float | None = None  # from the waveform: only for prompting a recount
    reason: str | None = None
    advice: str | None = None
    spo2_interval_pct: tuple[float, float] | None = None  # 95%, of a spot check from red and infrared
    pulse_interval_bpm: tuple[float, float] | None = None
    caution: str | None = None  # a sign that the device or the file is at fault

    @classmethod
    def of_spot_check(cls, spot: SpotCheck, device: Device) -> Self:
        values = spot.pulse_bpm, spot.spo2_pct, spot.ratio, spot.sqi, spot.perfusion_pct, spot.breaths_per_min
        return replace(
            cls._rounded(device, spot.reason, *values),
            spo2_interval_pct=_outward(spot.spo2_interval_pct),
            pulse_interval_bpm=_outward(spot.pulse_interval_bpm),
            caution=spot.caution and spot.caution.advice,
        )

    @classmethod
    def of_last_second(cls, readings: Readings, device: Device) -> Self:
        series = readings.pulse_bpm, readings.spo2_pct, readings.ratio, readings.sqi, readings.perfusion_pct
        return cls._rounded(device, readings.reason[-1], *(float(values[-1]) for values in series), None)

    @classmethod
    def of_report(cls, report: Report, device: Device) -> Self:
        return cls._rounded(
            device, None, report.pulse_bpm, report.spo2_pct, None, None, report.perfusion_pct, None
        )

    @classmethod
    def _rounded(cls, device: Device, reason: Reason | None, *values: float | None) -> Self:
        pulse, spo2, ratio, sqi, perfusion, breaths = (
            None if value is None or math.isnan(value) else float(value) for value in values
        )
        code, advice = (str(reason), reason.advice) if reason else (None, None)
        if reason is Reason.NO_CURVE and device.uncommissioned:
            code, advice = "not_commissioned", device.uncommissioned
        return cls(
            device,
            pulse_bpm=pulse and round(pulse, 1),
            spo2_pct=None if spo2 is None else float(rounded_down(spo2)),
            ratio=ratio and round(ratio, 4),
            sqi=sqi and round(sqi),
            perfusion_pct=perfusion and round(perfusion, 2),
            breaths_per_min=breaths and round(breaths, 1),
            reason=code,
            advice=advice,
        )

    def as_json(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "device"}
        return values | {"device": self.device.as_json()}
