"""Another oximeter's SpO2, behind our quality gate.

A second counts only if the oximeter has no doubt of its own. Where it sends a waveform, we must also find a
pulse in that, and the same one: an oximeter that is following something else gives that thing's SpO2.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from oxitriage.links.device import Report
from oxitriage_signal import Readings, Reason

_PULSES_AGREE = 0.2  # wide, as the two average over different times; half and double are far outside it
_PULSES_BPM = (18, 321)  # all that a Nonin shows


def doubt_in(report: Report) -> Reason | None:
    if report.trouble:
        return report.trouble
    if report.spo2_pct is None or report.pulse_bpm is None:
        return Reason.STARTING
    possible = 0 < report.spo2_pct <= 100 and _PULSES_BPM[0] <= report.pulse_bpm <= _PULSES_BPM[1]
    return None if possible else Reason.IMPLAUSIBLE


class ReportGate:
    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._waiting: defaultdict[int, list[Report]] = defaultdict(list)

    def add(self, report: Report) -> None:
        """Take a report, no later than the samples that it goes with."""
        self._waiting[int(report.index // self._rate_hz) + 1].append(report)

    def over(self, ours: Readings) -> Readings:
        """Our readings of the waveform, with the oximeter's SpO2 in the seconds that pass."""
        rows = [
            self._second(int(t_s), pulse_bpm, reason)
            for t_s, pulse_bpm, reason in zip(ours.t_s, ours.pulse_bpm, ours.reason, strict=True)
        ]
        return _filled(ours, rows)

    def alone(self) -> Readings:
        """The seconds reported so far by an oximeter that has no waveform."""
        t_s = np.array(sorted(self._waiting), dtype=float)
        unknown = np.full_like(t_s, np.nan)
        rows = [self._second(int(second), None, None) for second in t_s]
        return _filled(Readings(t_s=t_s, ratio=unknown, sqi=unknown), rows)

    def _second(self, t_s: int, our_bpm: float | None, our_reason: Reason | None) -> Report | Reason:
        """The second's last report, or why it does not count."""
        reports = self._waiting.pop(t_s, [])
        if doubt := next(filter(None, map(doubt_in, reports)), None if reports else Reason.GAP):
            return doubt
        if our_bpm is None:
            return reports[-1]
        if np.isnan(our_bpm):
            return our_reason or Reason.UNCLEAR_PULSE
        agree = abs((reports[-1].pulse_bpm or 0) - our_bpm) <= _PULSES_AGREE * our_bpm
        return replace(reports[-1], pulse_bpm=our_bpm) if agree else Reason.UNCLEAR_PULSE


def _filled(readings: Readings, rows: list[Report | Reason]) -> Readings:
    reports = [row if isinstance(row, Report) else Report(0) for row in rows]
    return replace(
        readings,
        spo2_pct=np.array([report.spo2_pct for report in reports], dtype=float),
        pulse_bpm=np.array([report.pulse_bpm for report in reports], dtype=float),
        perfusion_pct=np.array([report.perfusion_pct for report in reports], dtype=float),
        reason=tuple(row if isinstance(row, Reason) else None for row in rows),
    )
