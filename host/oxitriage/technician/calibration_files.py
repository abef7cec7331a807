"""A calibration from its table of pairs to its curve file and plot."""

from collections.abc import Sequence
from pathlib import Path

from oxitriage.errors import BadInput
from oxitriage.files.output import Content, Output, write_together
from oxitriage.recordings.curve_files import curve_text
from oxitriage.technician.calibration import ARMS_LIMIT_PCT, Calibration, calibrate
from oxitriage.technician.calibration_report import as_png
from oxitriage.technician.commissioning import require_storable
from oxitriage.technician.pairs import read_pairs
from oxitriage_signal import CURVES


def calibrate_to_files(
    pairs: Path, folder: Path, *, name: str, by: Sequence[str], degree: int, rate_hz: float | None
) -> tuple[Calibration, str]:
    """Returns the calibration, and a sentence on what was written. A poor fit gets only its plot."""
    require_storable(curve_name=name)
    if name.lower() in CURVES:
        raise BadInput(f"{name} is a published curve's name: choose another.")
    curve_file, picture = Output(folder / f"{name}.json"), Output(folder / f"{name}.png")
    fitted = calibrate(read_pairs(pairs, by=by, rate_hz=rate_hz), name=name, degree=degree)
    contents: dict[Output, Content] = {picture: as_png(fitted)}
    if fitted.acceptable:
        contents[curve_file] = curve_text(fitted.curve, fitted.evidence())
        written = f"Wrote {curve_file.path} and {picture.path}."
    else:
        written = f"Arms is above {ARMS_LIMIT_PCT}, so no curve was written. See {picture.path}."
    write_together(contents)
    return fitted, written
