"""The bench's pass or fail sheet: one self-contained, printable HTML file."""

from collections.abc import Iterable, Sequence
from html import escape

from oxitriage.technician.bench import scoring
from oxitriage.technician.bench.procedure import Run
from oxitriage.technician.bench.scoring import Score
from oxitriage.technician.bench.strips import errors_strip, seconds_strip
from oxitriage.technician.health import FINGER_CHECK, Check

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.5rem } h2 { font-size: 1.1rem; margin-top: 1.8rem }
h1 span { color: white; padding: .15em .6em; margin-right: .5em; print-color-adjust: exact }
h1 .pass { background: #00704f } h1 .fail { background: #b23a00 }
.scope { border-left: 4px solid #0072b2; background: #eef5fa; padding: .6rem .9rem }
table { border-collapse: collapse; width: 100%; font-size: .9rem }
th, td { text-align: left; padding: .2rem .7rem .2rem 0; border-bottom: 1px solid #ddd; vertical-align: top }
tr.fail { color: #b23a00; font-weight: 600 } tr { break-inside: avoid }
td:has(svg) { white-space: nowrap } svg { vertical-align: -2px; margin-right: .4em }
.band { fill: #dff3ed } .right { fill: #009e73 } .wrong { fill: #d55e00 } .blank { fill: #ccc }
samp { font: inherit; display: inline-block; width: 2.5em; text-align: right }
circle { fill: #0072b2; opacity: .5 } .fail circle { fill: #d55e00 }
.sign { margin-top: 3rem }
"""


def sheet(run: Run) -> str:
    verdict, device = "pass" if run.passed else "fail", run.device
    title = f"Bench sheet: {device.name}"
    facts = [f"{run.started:%Y-%m-%d %H:%M %z}", f"firmware {device.firmware}"]
    facts += [
        "over Bluetooth" if run.link == "ble" else "over USB serial",
        "quick run" if run.quick else "full run",
    ]
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title><style>{_STYLE}</style>",
        f'<h1><span class="{verdict}">{verdict.upper()}</span> {escape(title)}</h1>',
        f"<p>{escape(' · '.join(facts))}</p>",
        f'<p class="scope">{escape(scope(run))}</p>',
        "<h2>Checks</h2>",
        _table(["Check", "Found", "Result"], map(_check_row, run.checks)),
    ]
    if run.scores:
        header = ["Case", "Duty", "SpO2", "Pulse", "Right / wrong / blank s", "Result"]
        parts += [
            "<h2>Sweeps</h2>",
            f"<p>{escape(_LEGEND)}</p>",
            _table(header, map(_case_row, run.scores)),
            f"<p>{escape(_RULES)}</p>",
        ]
    return "\n".join(
        [*parts, '<p class="sign">Checked by ______________________ Date ____________</p></html>\n']
    )


_LEGEND = (
    "Each dot is one second's error, high to the right, and the number beside it is the spot check. "
    f"The bands reach {scoring.WRONG_BY_PCT} points and {scoring.WRONG_BY_BPM}/min either way."
)
_RULES = (
    f"A second is wrong if SpO2 is more than {scoring.WRONG_BY_PCT} points out, the pulse more than "
    f"{scoring.WRONG_BY_BPM}/min and {scoring.WRONG_BY_SHARE:.0%} out, "
    f"a true {scoring.HYPOXAEMIC_PCT}% or less shows as {scoring.REASSURING_PCT}% or more, "
    f"or a number outlasts the finger by {scoring.CLEAR_WITHIN_S} s. "
    f"One wrong second fails a case. A case that must be read also needs a spot check, and readings in "
    f"{scoring.MIN_COVERAGE:.0%} of the still seconds after the first {scoring.MAX_LAG_S}."
)


def scope(run: Run) -> str:
    """Say what was real and what was simulated, and so what the verdict shows."""
    if run.device.simulated:
        link = ", the radio" if run.link == "ble" else ", the cable"
        text = (
            f"SIMULATED: the child, the MAX30102{link} and the {run.chip or 'ESP32'}. Real: the firmware, "
            "the link's software and the signal processing. This tests the software, and no physical "
            "probe. Simulated motion is easier to cancel than a real child's."
        )
        text += f" The probe was broken on purpose ({run.fault})." if run.fault else ""
    elif run.scores:
        text = "A real probe. SIMULATED: the finger, by a commercial tester that the technician set by hand."
    elif any(check.name == FINGER_CHECK for check in run.checks):
        text = (
            "A real probe, empty and on one healthy finger. Nothing was simulated. Low SpO2 was not checked."
        )
    else:
        text = "A real probe, with nothing on it. Nothing was simulated. Its SpO2 and pulse were not checked."
    return f"{text} No bench shows accuracy on children."


def _check_row(check: Check) -> str:
    return _row(check.passed, map(escape, [check.name, check.found, "pass" if check.passed else "FAIL"]))


def _case_row(score: Score) -> str:
    spo2, pulse = (
        "-" if value is None else f"{value:.1f}" for value in (score.result.spo2_pct, score.result.pulse_bpm)
    )
    refusal = f" (refused: {score.result.reason.replace('_', ' ')})" if score.result.reason else ""
    cells = [
        escape(f"{score.case.sweep}: {score.case.label}"),
        score.case.expectation.replace(" ", "&nbsp;"),
        f"<samp>{spo2}</samp>{errors_strip(score.spo2_error_pct, scoring.WRONG_BY_PCT)}",
        f"<samp>{pulse}</samp>{errors_strip(score.pulse_error_bpm, scoring.WRONG_BY_BPM)}",
        f"{seconds_strip(score)}{score.right_s} / {score.wrong_s} / {score.blank_s}",
        escape(f"pass{refusal}" if score.passed else "FAIL: " + "; ".join(score.failures)),
    ]
    return _row(score.passed, cells)


def _row(passed: bool, html_cells: Iterable[str]) -> str:
    return ("<tr>" if passed else '<tr class="fail">') + "".join(f"<td>{cell}" for cell in html_cells)


def _table(header: Sequence[str], rows: Iterable[str]) -> str:
    head = "".join(f"<th>{name}" for name in header)
    return "\n".join([f"<table><thead><tr>{head}<tbody>", *rows, "</table>"])
