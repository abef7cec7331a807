"""The live view in a terminal: the last seconds of waveform, coloured by quality, over the numbers."""

import time
from collections import deque
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from rich.console import Console, Group
from rich.live import Live
from rich.panel import Panel
from rich.text import Text

from oxitriage.measuring.display import Grade, grades, printable, show_pulse, show_quality, show_spo2
from oxitriage.measuring.meter import Meter
from oxitriage.measuring.waveform import detrended
from oxitriage_signal import Readings

_SPAN_S = 6
_ROWS = 7
_MAX_WIDTH = 120
_REDRAW_S = 0.08
_COLOURS = {Grade.GOOD: "green", Grade.FAIR: "yellow", Grade.NONE: "red", Grade.STARTING: "bright_black"}
_BRAILLE_BITS = np.array([[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]])
_FLAT = 1e-4  # of the DC level: smaller variation is not magnified to look like a pulse


class LiveView:
    def __init__(self, meter: Meter, *, saving: Path | None = None, console: Console | None = None) -> None:
        self._meter, self._saving = meter, saving
        self._console = console or Console(stderr=True)
        self._live = Live(console=self._console, auto_refresh=False, transient=True, redirect_stdout=False)
        self._wave = np.full(round(_SPAN_S * meter.device.rate_hz), np.nan)
        self._samples = self._seconds = 0
        self._grades = deque([Grade.STARTING] * (_SPAN_S + 1), maxlen=_SPAN_S + 1)
        self._drawn_s = 0.0

    def __enter__(self) -> Self:
        self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def show(self, readings: Readings, elapsed_s: float) -> None:
        """Call after each feed of the meter, with the seconds that it completed."""
        if count := len(self._meter.waveform):
            self._wave = np.append(self._wave, self._meter.waveform.pulse_up)[-len(self._wave) :]
            self._samples += count
        self._grades.extend(grades(readings))
        self._seconds += len(readings)
        if time.monotonic() - self._drawn_s >= _REDRAW_S:
            self._drawn_s = time.monotonic()
            self._live.update(self.panel(elapsed_s), refresh=True)

    def panel(self, elapsed_s: float) -> Panel:
        now, device, status = self._meter.now(), self._meter.device, self._meter.status
        width = max(20, min(self._console.width - 3, _MAX_WIDTH))  # room for the ^C, which must not wrap
        colour = _COLOURS[self._grades[-1]] if now.pulse_bpm or now.spo2_pct else ""
        numbers = Text(no_wrap=True)
        shown = {
            "SpO2": show_spo2(now.spo2_pct),
            "Pulse": show_pulse(now.pulse_bpm),
            "Quality": show_quality(now.sqi),
        }
        for label, value in shown.items():
            numbers.append(f"{label} ").append(f"{value:<11}", f"bold {colour}")
        if status and status.battery_low:
            numbers.append("Battery low", "bold red")
        minutes, seconds = divmod(int(elapsed_s), 60)
        footer = f"{minutes}:{seconds:02}" + (
            f"  saving {self._saving.name}  Ctrl-C stops" if self._saving else ""
        )
        trace = self._trace(width - 4) if device.channels else []
        return Panel(
            Group(*trace, numbers, Text(printable(now.advice or "Good signal."))),
            title=Text(printable(device.name)),
            subtitle=Text(printable(footer)),
            title_align="left",
            subtitle_align="left",
            width=width,
        )

    def _trace(self, columns: int) -> list[Text]:
        rate_hz = self._meter.device.rate_hz
        known = self._wave[np.isfinite(self._wave)]
        min_span = _FLAT * np.abs(known).max(initial=1) + 8
        cells = _braille(detrended(self._wave, rate_hz), columns, min_span)
        # The second that is still filling takes the colour of the one before.
        times_s = self._samples / rate_hz - _SPAN_S * (1 - (np.arange(columns) + 0.5) / columns)
        behind = np.clip(np.floor(times_s).astype(int) - self._seconds, -len(self._grades), -1)
        styles = [_COLOURS[self._grades[back]] for back in behind]
        # The fonts of Windows' old console have no Braille.
        ascii_only = self._console.options.ascii_only or self._console.legacy_windows
        return [
            Text.assemble(
                *(
                    (" " if not bits else "*" if ascii_only else chr(0x2800 + bits), style)
                    for bits, style in zip(row, styles, strict=True)
                ),
                no_wrap=True,
            )
            for row in cells.tolist()
        ]


def _braille(wave: NDArray[np.float64], columns: int, min_span: float) -> NDArray[np.int64]:
    """The wave as a joined line in Braille cells, which are two dots wide and four high."""
    if not len(known := wave[np.isfinite(wave)]):
        return np.zeros((_ROWS, columns), dtype=np.int64)
    middle, span = (known.max() + known.min()) / 2, max(np.ptp(known), min_span)
    edges = np.interp(np.linspace(0, len(wave) - 1, 2 * columns + 1), np.arange(len(wave)), wave)
    depth = np.rint((0.5 - (edges - middle) / span) * (4 * _ROWS - 1))
    dot_rows = np.arange(4 * _ROWS)[:, None]
    dots = (dot_rows >= np.minimum(depth[:-1], depth[1:])) & (dot_rows <= np.maximum(depth[:-1], depth[1:]))
    return np.asarray(np.einsum("rycx,yx->rc", dots.reshape(_ROWS, 4, columns, 2), _BRAILLE_BITS))
