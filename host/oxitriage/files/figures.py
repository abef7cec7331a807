"""What every plot shares: its look, and how it is saved."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from oxitriage.errors import BadInput

# From the Okabe-Ito palette, which is colour-blind safe.
GREEN, AMBER, RED, BLUE, GREY = "#009e73", "#e69f00", "#d55e00", "#0072b2", "#999999"
FORMATS = ("png", "svg", "pdf")


@contextmanager
def figure(width_in: float, height_in: float) -> Iterator[Figure]:
    """A headless figure, to draw and render inside the block. Users' text is not parsed as mathtext."""
    style: dict[Any, Any] = {
        "axes.grid": True,
        "axes.axisbelow": True,
        "axes.spines.right": False,
        "axes.spines.top": False,
        "axes.titlelocation": "left",
        "font.size": 9,
        "grid.color": "#eeeeee",
        "legend.frameon": False,
        "svg.hashsalt": "oxitriage",
        "text.parse_math": False,
    }
    with mpl.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield Figure((width_in, height_in), dpi=110, layout="constrained")


def format_of(path: Path) -> str:
    if (suffix := path.suffix.lower().lstrip(".")) not in FORMATS:
        raise BadInput(f"A plot's name must end in .png, .svg or .pdf, and {path.name} does not.")
    return suffix


def rendered(drawing: Figure, image_format: str) -> bytes:
    image = io.BytesIO()
    drawing.savefig(image, format=image_format)
    return image.getvalue()
