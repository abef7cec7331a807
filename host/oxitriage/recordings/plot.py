"""A recording on one page: the waveform by quality, a close look at its beats, and the trends."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from oxitriage.files.figures import AMBER, BLUE, GREEN, GREY, RED, figure, rendered
from oxitriage.measuring.display import Grade, grades, printable, show_pulse, show_quality, show_spo2
from oxitriage.measuring.waveform import detrended
from oxitriage.recordings.analysis import Analysis

_COLOURS = {Grade.GOOD: GREEN, Grade.FAIR: AMBER, Grade.NONE: RED, Grade.STARTING: GREY}
_ZOOM_S = 8
_MAX_POINTS = 40_000
_DETREND_BLOCK = 500_000  # Detrending takes ten times the memory of its input.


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
        for axes, (label, values, min_span) in zip(rows[-3:], trends, strict=True):
            axes.plot(readings.t_s, values, ".-" if len(readings) <= 300 else "-", color=BLUE, ms=3, lw=1)
            axes.set(ylabel=label, xlim=(0, max(analysis.duration_s, 1)))
            _set_min_span(axes, values, min_span)
        rows[-1].set(ylim=(0, 105), xlabel="Seconds")
        summary = f"SpO2 {show_spo2(result.spo2_pct)}   pulse {show_pulse(result.pulse_bpm)}"
        summary += f"   quality {show_quality(result.sqi)}"
        page.suptitle(f"{printable(result.device.name)}:   {summary}", x=0.01, ha="left", weight="bold")
        page.align_ylabels()
        return rendered(page, image_format)


def _set_min_span(axes: Axes, values: NDArray[np.floating], span: float) -> None:
    """Give the y axis a minimum span, so that a steady reading looks steady."""
    if not len(known := values[np.isfinite(values)]):
        axes.set_yticks([])
        axes.text(0.5, 0.5, "no reading", transform=axes.transAxes, ha="center", color=GREY)
        return
    middle, half = (known.max() + known.min()) / 2, max(1.15 * np.ptp(known), span) / 2
    axes.set_ylim(middle - half, middle + half)


def _draw_waveform(zoom: Axes, overview: Axes, analysis: Analysis) -> None:
    assert analysis.waveform is not None
    readings, rate_hz = analysis.readings, analysis.result.device.rate_hz
    wave = analysis.waveform.pulse_up.copy()
    wave[list(analysis.waveform.steps)] = np.nan
    for block in np.split(wave, range(_DETREND_BLOCK, len(wave), _DETREND_BLOCK)):
        block[:] = detrended(block, rate_hz)
    graded = np.array(grades(readings) or [Grade.STARTING])

    def draw(axes: Axes, indices: NDArray[np.intp], width: float) -> None:
        grade_at = graded[np.minimum(indices / rate_hz, len(graded) - 1).astype(int)]
        for grade, colour in _COLOURS.items():
            chosen = grade_at == grade
            chosen[1:] |= chosen[:-1]  # on to the next colour's first point, so that the line is unbroken
            axes.plot(indices / rate_hz, np.where(chosen, wave[indices], np.nan), color=colour, lw=width)
        axes.set(yticks=[], xlim=(indices[0] / rate_hz, (indices[-1] + 1) / rate_hz))

    indices = _decimated(wave)
    draw(overview, indices, 0.6)
    overview.set_ylabel("Waveform")
    # An LED step or a jolt is many times the pulse amplitude, so let it run off the axes.
    if (
        len(size := np.abs(wave[indices][np.isfinite(wave[indices])]))
        and (usual := np.quantile(size, 0.9)) > 0
    ):
        overview.set_ylim(-2.5 * usual, 2.5 * usual)

    clarity = np.nan_to_num(readings.sqi) * np.isfinite(readings.pulse_bpm)
    start_s = int(np.convolve(clarity, np.ones(_ZOOM_S), "valid").argmax()) if len(clarity) >= _ZOOM_S else 0
    draw(zoom, np.arange(round(start_s * rate_hz), min(round((start_s + _ZOOM_S) * rate_hz), len(wave))), 1.2)
    beats_s = readings.beats_s[(readings.beats_s >= start_s) & (readings.beats_s < start_s + _ZOOM_S)]
    at_beats = wave[np.minimum(np.rint(beats_s * rate_hz).astype(int), len(wave) - 1)]
    (beats,) = zoom.plot(beats_s, at_beats, "o", color="black", ms=3.5, label="beat")
    zoom.set_ylabel(f"Clearest {_ZOOM_S} s")
    overview.axvspan(*zoom.get_xlim(), color=BLUE, alpha=0.08, lw=0)
    key = [Line2D([], [], color=colour, label=grade) for grade, colour in _COLOURS.items()]
    zoom.legend(handles=[*key, beats], ncols=5, loc="lower right", bbox_to_anchor=(1, 0.97))


def _decimated(wave: NDArray[np.float64]) -> NDArray[np.intp]:
    """Min-max decimation: the indices to draw.

    In a long recording, each block's lowest and highest sample.
    """
    if len(wave) <= _MAX_POINTS:
        return np.arange(len(wave))
    block = 8 * len(wave) // _MAX_POINTS
    blocks = wave[: len(wave) // block * block].reshape(-1, block)
    indices = np.sort(np.column_stack([blocks.argmin(axis=1), blocks.argmax(axis=1)]))
    return np.ravel(indices + block * np.arange(len(blocks))[:, None])
