"""A recording on one page: the waveform by quality, a close look at its beats, and the trends."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from oxitriage.files.figures import AMBER, BLUE, GREEN, GREY, RED, figure, rendered
from oxitriage.measuring.display import Grade, grades, printable, show_pulse, show_quality, show_spo2
from oxitriage.measuring.waveform import levelled
from oxitriage.recordings.analysis import Analysis

_COLOURS = {Grade.GOOD: GREEN, Grade.FAIR: AMBER, Grade.NONE: RED, Grade.STARTING: GREY}
_CLOSE_S = 8
_MOST_POINTS = 40_000
_LEVELLED_AT_ONCE = 500_000  # Levelling takes ten times the memory of its samples.


def plot(analysis: Analysis, image_format: str) -> bytes:
    result, readings = analysis.result, analysis.readings
    has_wave = analysis.waveform is not None and len(analysis.waveform) > 1
    oxygen = ("SpO2 (%)", readings.spo2_pct, 6.0)
    if not np.isfinite(readings.spo2_pct).any() and np.isfinite(readings.ratio).any():
        oxygen = ("Ratio (no curve)", readings.ratio, 0.2)
    trends = [oxygen, ("Pulse (/min)", readings.pulse_bpm, 20.0), ("Quality", readings.sqi, 100.0)]

    with figure(10, 8 if has_wave else 5) as page:
        heights = [1.3, 1.3] * has_wave + [1, 1, 0.7]
        rows: list[Axes] = list(page.subplots(len(heights), height_ratios=heights))
        if has_wave:
            _draw_waveform(rows[0], rows[1], analysis)
        for axes, (label, values, least_span) in zip(rows[-3:], trends, strict=True):
            axes.plot(readings.t_s, values, ".-" if len(readings) <= 300 else "-", color=BLUE, ms=3, lw=1)
            axes.set(ylabel=label, xlim=(0, max(analysis.duration_s, 1)))
            _show_at_least(axes, values, least_span)
        rows[-1].set(ylim=(0, 105), xlabel="Seconds")
        summary = f"SpO2 {show_spo2(result.spo2_pct)}   pulse {show_pulse(result.pulse_bpm)}"
        summary += f"   quality {show_quality(result.sqi)}"
        page.suptitle(f"{printable(result.device.name)}:   {summary}", x=0.01, ha="left", weight="bold")
        page.align_ylabels()
        return rendered(page, image_format)


def _show_at_least(axes: Axes, values: NDArray[np.floating], span: float) -> None:
    """So that a steady reading looks steady."""
    if not len(known := values[np.isfinite(values)]):
        axes.set_yticks([])
        axes.text(0.5, 0.5, "no reading", transform=axes.transAxes, ha="center", color=GREY)
        return
    middle, half = (known.max() + known.min()) / 2, max(1.15 * np.ptp(known), span) / 2
    axes.set_ylim(middle - half, middle + half)


def _draw_waveform(close: Axes, whole: Axes, analysis: Analysis) -> None:
    assert analysis.waveform is not None
    readings, rate_hz = analysis.readings, analysis.result.device.rate_hz
    wave = analysis.waveform.pulse_up.copy()
    wave[list(analysis.waveform.steps)] = np.nan
    for stretch in np.split(wave, range(_LEVELLED_AT_ONCE, len(wave), _LEVELLED_AT_ONCE)):
        stretch[:] = levelled(stretch, rate_hz)
    graded = np.array(grades(readings) or [Grade.STARTING])

    def draw(axes: Axes, places: NDArray[np.intp], width: float) -> None:
        grade_at = graded[np.minimum(places / rate_hz, len(graded) - 1).astype(int)]
        for grade, colour in _COLOURS.items():
            chosen = grade_at == grade
            chosen[1:] |= chosen[:-1]  # on to the next colour's first point, so that the line is unbroken
            axes.plot(places / rate_hz, np.where(chosen, wave[places], np.nan), color=colour, lw=width)
        axes.set(yticks=[], xlim=(places[0] / rate_hz, (places[-1] + 1) / rate_hz))

    places = _extremes(wave)
    draw(whole, places, 0.6)
    whole.set_ylabel("Waveform")
    # A step or a jolt is many times the pulse, and is left to run off the page.
    if len(size := np.abs(wave[places][np.isfinite(wave[places])])) and (usual := np.quantile(size, 0.9)) > 0:
        whole.set_ylim(-2.5 * usual, 2.5 * usual)

    merit = np.nan_to_num(readings.sqi) * np.isfinite(readings.pulse_bpm)
    start_s = int(np.convolve(merit, np.ones(_CLOSE_S), "valid").argmax()) if len(merit) >= _CLOSE_S else 0
    draw(
        close, np.arange(round(start_s * rate_hz), min(round((start_s + _CLOSE_S) * rate_hz), len(wave))), 1.2
    )
    beats_s = readings.beats_s[(readings.beats_s >= start_s) & (readings.beats_s < start_s + _CLOSE_S)]
    at_beats = wave[np.minimum(np.rint(beats_s * rate_hz).astype(int), len(wave) - 1)]
    (beats,) = close.plot(beats_s, at_beats, "o", color="black", ms=3.5, label="beat")
    close.set_ylabel(f"Clearest {_CLOSE_S} s")
    whole.axvspan(*close.get_xlim(), color=BLUE, alpha=0.08, lw=0)
    key = [Line2D([], [], color=colour, label=grade) for grade, colour in _COLOURS.items()]
    close.legend(handles=[*key, beats], ncols=5, loc="lower right", bbox_to_anchor=(1, 0.97))


def _extremes(wave: NDArray[np.float64]) -> NDArray[np.intp]:
    """The samples worth drawing: all of them or, in a long recording, each stretch's lowest and highest."""
    if len(wave) <= _MOST_POINTS:
        return np.arange(len(wave))
    stretch = 8 * len(wave) // _MOST_POINTS
    stretches = wave[: len(wave) // stretch * stretch].reshape(-1, stretch)
    places = np.sort(np.column_stack([stretches.argmin(axis=1), stretches.argmax(axis=1)]))
    return np.ravel(places + stretch * np.arange(len(stretches))[:, None])
