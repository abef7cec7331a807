"""Raw signals as CSV or as PhysioNet's WFDB records, with an index that ties each to its visit."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from oxitriage.files.formulas import as_text
from oxitriage.files.output import Output
from oxitriage.files.signal_csv import samples_csv
from oxitriage.hub.exports.selection import Export, Selection, Summary, exporting
from oxitriage.hub.exports.spreadsheets import csv_text
from oxitriage.hub.patients import recordings
from oxitriage.hub.patients.visits import Case
from oxitriage.hub.storage.programme import Hub
from oxitriage.measuring.recording_format import Decoder
from oxitriage.measuring.waveform import Waveform, waveform_of
from oxitriage.plurals import counted

_INDEX = "record visit try device serial firmware curve rate_hz samples spo2_pct reason"
_INVALID = -(2**31)  # WFDB's mark for a missing sample in format 32


def write_csv(stem: Path, waveform: Waveform, rate_hz: float) -> None:
    with stem.with_suffix(".csv").open("w", encoding="utf-8", newline="") as file:
        file.writelines(samples_csv(waveform, rate_hz))


def write_wfdb(stem: Path, waveform: Waveform, rate_hz: float) -> None:
    """In format 32, since 16 bits are too few for the probe's 18. The header follows WFDB's header(5)."""
    counts = np.nan_to_num(np.column_stack(list(waveform.channels.values())), nan=_INVALID).astype("<i4")
    lines = [f"{stem.name} {counts.shape[1]} {rate_hz:g} {len(counts)}"]
    for name, channel in zip(waveform.channels, counts.T, strict=True):
        checksum = (int(channel.sum(dtype=np.int64)) + 2**15) % 2**16 - 2**15
        lines.append(f"{stem.name}.dat 32 1(0)/adu 24 0 {channel[0]} {checksum} 0 {name}")
    lines += [f"#led_step at sample {step}" for step in waveform.steps]
    stem.with_suffix(".dat").write_bytes(counts.tobytes())
    stem.with_suffix(".hea").write_text("\n".join(lines) + "\n", encoding="ascii", newline="\n")


_WRITERS: dict[str, Callable[[Path, Waveform, float], None]] = {"csv": write_csv, "wfdb": write_wfdb}


def _write_each(export: Export, cases: Iterable[Case], folder: Path, form: str) -> Iterator[list[str]]:
    for case in cases:
        for number, attempt in enumerate(case.visit.attempts, start=1):
            if (data := recordings.find(export.connection, case.visit.id, attempt.recording)) is None:
                export.left_out["waveforms that are still on a phone"] += attempt.recording is not None
                continue
            decoder, name = Decoder(data), f"{case.visit.id.replace('-', '_')}_{number}"
            device = decoder.device
            if not len(waveform := waveform_of(decoder.events(), device.channels)):
                export.left_out["recordings with no samples"] += 1
                continue
            _WRITERS[form](folder / name, waveform, device.rate_hz)
            made_by = attempt.device.model, attempt.device.serial, attempt.device.firmware
            texts = (*made_by, device.curve and device.curve.name)
            numbers = f"{device.rate_hz:g}", str(len(waveform)), str(attempt.spo2_pct or "")
            cells = [as_text(str(text or "")) for text in texts]
            yield [name, case.visit.id, str(number), *cells, *numbers, as_text(attempt.reason or "")]


def write_waveforms(export: Export, folder: Path, form: str) -> None:
    folder.mkdir()
    with (folder / "index.csv").open("w", encoding="utf-8", newline="") as index:
        index.writelines(csv_text([_INDEX.split()]))
        for week in export.weeks():
            index.writelines(csv_text(sorted(_write_each(export, week, folder, form))))


def export_waveforms(hub: Hub, selection: Selection, out: Path, form: str, *, by: str) -> Summary:
    with Output(out, private=True).draft() as draft, exporting(hub, selection, "waveforms", by=by) as export:
        write_waveforms(export, draft, form)
    return export.summary(f"Wrote the waveforms of {counted(export.count, 'visit')} to {out}.")
