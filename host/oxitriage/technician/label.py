"""A probe's label, as an SVG that prints at 50 by 25 mm."""

from datetime import datetime
from xml.sax.saxutils import escape

from oxitriage_probe.wire import NAME_PREFIX

_WIDTH_MM, _HEIGHT_MM, _MARGIN_MM = 50, 25, 2.5
_LETTER_WIDTH = 0.61  # of the font's size, in a monospaced face


def label_svg(*, serial: str, passkey: int, curve_name: str, made: datetime, simulated: bool = False) -> str:
    def line(text: str, y_mm: float, size_mm: float, weight: str = "normal") -> str:
        size_mm = min(size_mm, (_WIDTH_MM - 2 * _MARGIN_MM) / (_LETTER_WIDTH * len(text)))
        place = f'x="{_MARGIN_MM}" y="{y_mm}" font-size="{size_mm:.2f}" font-weight="{weight}"'
        return f"  <text {place}>{escape(text)}</text>"

    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH_MM}mm" height="{_HEIGHT_MM}mm" '
            f'viewBox="0 0 {_WIDTH_MM} {_HEIGHT_MM}" font-family="monospace">',
            f'  <rect x="0.2" y="0.2" width="{_WIDTH_MM - 0.4}" height="{_HEIGHT_MM - 0.4}" rx="1.5" '
            'fill="white" stroke="black" stroke-width="0.15"/>',
            line(NAME_PREFIX + serial, 5.6, 3.8, "bold"),
            line("Passkey, SIMULATED probe" if simulated else "Bluetooth passkey", 10, 2.4),
            line(f"{passkey:06}", 17.4, 8, "bold"),
            line(f"{made:%Y-%m-%d}  curve {curve_name}", 22.4, 2.4),
            "</svg>\n",
        ]
    )
