"""The small plots in the rows of a bench sheet, as SVG. The sheet's style gives the classes their colours."""

import numpy as np

from oxitriage.technician.bench.scoring import Floats, Score

_WIDTH, _HEIGHT = 100, 14
_BAND, _EDGE = 32, 47  # from the middle


def errors_strip(errors: Floats, limit: float) -> str:
    """A dot for each second's error, over the band within the limit. One far out is drawn at the edge."""
    middle = _WIDTH // 2
    places = middle + np.clip(errors[np.isfinite(errors)] * _BAND / limit, -_EDGE, _EDGE)
    dots = (f'<circle cx="{x:.1f}" cy="{_HEIGHT // 2}" r="2.5"/>' for x in places)
    return _svg(_bar("band", middle - _BAND, 2 * _BAND), _bar("blank", middle - 0.5, 1), *dots)


def seconds_strip(score: Score) -> str:
    """A stacked bar of a case's right, wrong and blank seconds."""
    seconds = np.array([score.right_s, score.wrong_s, score.blank_s])
    widths = _WIDTH * seconds / max(seconds.sum(), 1)
    return _svg(*map(_bar, ("right", "wrong", "blank"), widths.cumsum() - widths, widths))


def _bar(kind: str, x: float, width: float) -> str:
    return f'<rect class="{kind}" x="{x:.1f}" width="{width:.1f}" height="{_HEIGHT}"/>'


def _svg(*marks: str) -> str:
    return f'<svg width="{_WIDTH}" height="{_HEIGHT}" aria-hidden="true">{"".join(marks)}</svg>'
