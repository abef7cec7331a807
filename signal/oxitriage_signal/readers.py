"""From each second's window to its reading: measure, judge, then withhold what is in doubt."""

import numpy as np

from oxitriage_signal.arrays import Flags, Floats
from oxitriage_signal.beat_list import BeatLister
from oxitriage_signal.count_gates import is_counted, is_pulse_shaped
from oxitriage_signal.counting import BeatCounter
from oxitriage_signal.curves import BLOOD_RATIOS, Curve
from oxitriage_signal.doubts import explain
from oxitriage_signal.gates import Gates, first_reasons, passed
from oxitriage_signal.heart_gates import is_ratio_known, judge_rate
from oxitriage_signal.light_gates import led_gates, light_gates
from oxitriage_signal.networks import Weights
from oxitriage_signal.offsets import OffsetWatch
from oxitriage_signal.quality import quality_index
from oxitriage_signal.readings import Readings
from oxitriage_signal.reasons import Reason
from oxitriage_signal.rhythms import HeartFinder
from oxitriage_signal.unmixing import cancel_motion
from oxitriage_signal.windows import Windows, standardised

# A pulse that matches its template this well, yet is a smaller share of the light, means an offset.
_CLEAR, _FAINTEST_PCT = 0.7, 0.05


class OneChannelReader:
    """The pulse, by finding and counting beats."""

    def __init__(self, weights: Weights, *, raw: bool, full_scale: float | None, delay_s: float) -> None:
        self._raw, self._full_scale = raw, full_scale
        self._counter, self._lister = BeatCounter(weights), BeatLister(delay_s)

    def read(self, t_s: Floats, windows: Windows) -> Readings:
        count = self._counter.count(windows, standardised(windows.slope[:, 0], windows.typical_loudness))
        for_light = light_gates(windows, raw=self._raw, full_scale=self._full_scale)
        counted = is_counted(windows, count) & (is_pulse_shaped(count) if self._raw else True)
        for_rate = explain(~counted, windows, count, raw=self._raw)
        lit = passed(for_light)
        return Readings(
            t_s=t_s,
            pulse_bpm=_only(lit & counted, count.pulse.rate_bpm),
            ratio=np.full_like(t_s, np.nan),
            spo2_pct=np.full_like(t_s, np.nan),
            sqi=_only(lit, quality_index(count)),
            perfusion_pct=np.full_like(t_s, np.nan),
            reason=first_reasons([*for_light, *for_rate], otherwise=Reason.ONE_CHANNEL),
            **self._lister.list_new(t_s, windows.slope[:, 0], count.beats, lit & counted),
        )


class TwoColourReader:
    """Finds the heart among the rhythms by colour, and then counts its beats with the motion cancelled."""

    def __init__(
        self, weights: Weights, *, curve: Curve | None, full_scale: float | None, delay_s: float
    ) -> None:
        self._curve, self._full_scale = curve, full_scale
        self._finder, self._offsets = HeartFinder(), OffsetWatch()
        self._counter, self._lister = BeatCounter(weights), BeatLister(delay_s)

    def read(self, t_s: Floats, windows: Windows) -> Readings:
        heart = self._finder.find(windows)
        unmixed = cancel_motion(windows, heart)
        count = self._counter.count(windows, unmixed.wave)
        perfusion_pct = 100 * count.shape.height * np.vecdot(count.shape.repeating, unmixed.slope)

        for_light = light_gates(windows, raw=True, full_scale=self._full_scale)
        lit = passed(for_light)
        rate = judge_rate(windows, heart, count, lit=lit, mixed=unmixed.is_mixed)
        known = rate.beating & is_ratio_known(heart, self._curve)
        for_device: Gates = [
            *led_gates(windows, full_scale=self._full_scale),
            (Reason.OFFSET_STEP, self._offsets.spoiled(windows.lone_step, _only(known, heart.ratio))),
            (Reason.TOO_FAINT, known & (count.shape.match > _CLEAR) & (perfusion_pct < _FAINTEST_PCT)),
            (Reason.IMPLAUSIBLE, known & ((heart.ratio < BLOOD_RATIOS[0]) | (heart.ratio > BLOOD_RATIOS[1]))),
        ]
        doubt = ~(rate.known & known)
        for_doubt = explain(doubt, windows, count, raw=True, rival=heart.has_rival, mixed=unmixed.is_mixed)

        has_ratio = known & passed(for_device)
        ratio, ratio_interval = _only(has_ratio, heart.ratio), _only(has_ratio[:, None], heart.ratio_interval)
        otherwise = None if self._curve else Reason.NO_CURVE
        return Readings(
            t_s=t_s,
            pulse_bpm=_only(rate.known, rate.bpm),
            ratio=ratio,
            spo2_pct=self._spo2_pct(ratio),
            sqi=_only(lit, quality_index(count, heart.ratio_margin)),
            perfusion_pct=_only(rate.counted, perfusion_pct),
            reason=first_reasons([*for_light, *for_device, *for_doubt], otherwise=otherwise),
            ratio_interval=ratio_interval,
            spo2_interval_pct=self._spo2_pct(ratio_interval[:, ::-1]),
            pulse_interval_bpm=_only((rate.beating & ~windows.is_holed)[:, None], rate.interval_bpm),
            **self._lister.list_new(t_s, windows.slope[:, 0], count.beats, rate.counted),
        )

    def _spo2_pct(self, ratio: Floats) -> Floats:
        return self._curve.spo2_pct(ratio) if self._curve else np.full_like(ratio, np.nan)


def _only(shown: Flags, values: Floats) -> Floats:
    return np.where(shown, values, np.nan).astype(float)
