"""Reports a calibration as text and as a plot."""

from dataclasses import asdict
from itertools import cycle, product
from typing import Any

import numpy as np

from oxitriage.files.figures import AMBER, BLUE, GREEN, GREY, RED, figure, rendered
from oxitriage.measuring.display import printable
from oxitriage.technician.calibration import (
    ARMS_LIMIT_PCT,
    FULL_STUDY,
    HYPOXAEMIA_PCT,
    JUDGED_FROM_PCT,
    Agreement,
    Calibration,
    sorted_labels,
)

_HEADER = ["", "Subjects", "Pairs", "No reading", "Bias (95% interval)", "Arms (95% interval)", "Missed <90"]


def _figure(value: float | None, interval: tuple[float, float] | None, sign: str = "") -> str:
    if value is None:
        return "-"
    return f"{value:{sign}z.1f}" + (
        f" ({interval[0]:{sign}z.1f} to {interval[1]:{sign}z.1f})" if interval else ""
    )


def _row(label: str, agreement: Agreement) -> list[str]:
    return [
        printable(label),
        *map(str, (agreement.subjects, agreement.pairs, agreement.no_reading)),
        _figure(agreement.bias_pct, agreement.bias_interval_pct, "+"),
        _figure(agreement.arms_pct, agreement.arms_interval_pct),
        f"{agreement.missed} of {agreement.hypoxaemic}" if agreement.hypoxaemic else "-",
    ]


def as_json(calibration: Calibration) -> dict[str, Any]:
    verdict = {"acceptable": calibration.acceptable, "cautions": cautions(calibration)}
    return asdict(calibration.curve) | calibration.evidence() | verdict


def as_text(calibration: Calibration) -> str:
    rows = [_HEADER, _row("All, 70-100", calibration.overall)]
    rows += [_row(f"Reference {label}", agreement) for label, agreement in calibration.by_range.items()]
    for column, groups in calibration.by_group.items():
        rows += [_row(f"{column} {label}", agreement) for label, agreement in groups.items()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    constant, *others = calibration.curve.coefficients
    terms = "".join(
        f" {'-' if value < 0 else '+'} {abs(value):.3f} {power}"
        for value, power in zip(others, ["R", "R^2", "R^3"], strict=False)
    )
    return "\n".join(
        [
            f"{calibration.curve.name}: SpO2 = {constant:.3f}{terms}",
            "Probe less reference, in points. Each subject is read with a curve fitted to the others.\n",
            *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows),
            "\nLimits of agreement: {:+z.1f} to {:+z.1f}.".format(*calibration.limits_pct),
            *cautions(calibration),
        ]
    )


def cautions(calibration: Calibration) -> list[str]:
    overall, notes = calibration.overall, []
    if calibration.pairs.simulated:
        notes.append("Some recordings are simulated: this curve says nothing about a real probe.")
    if overall.subjects < FULL_STUDY["subjects"] or overall.pairs < FULL_STUDY["pairs"]:
        notes.append(
            "This is a small study: aim for at least {subjects} subjects and {pairs} pairs.".format(
                **FULL_STUDY
            )
        )
    for column, groups in calibration.by_group.items():
        for label, agreement in groups.items():
            group = printable(f"{column} {label}")
            if agreement.bias_interval_pct and agreement.bias_interval_pct[0] > 0:
                notes.append(f"It reads high for {group}, which hides hypoxaemia.")
            if agreement.arms_pct and agreement.arms_pct > ARMS_LIMIT_PCT:
                notes.append(f"Arms is above {ARMS_LIMIT_PCT} for {group}.")
    return notes


def as_png(calibration: Calibration) -> bytes:
    """The fit beside a Bland-Altman plot, coloured by the first grouping."""
    pairs, spo2_pct = calibration.pairs, calibration.held_out_pct
    column, labels = next(iter(pairs.groups.items()), ("", np.full(len(spo2_pct), "")))
    styles = cycle(product("os^Dv", [BLUE, AMBER, GREEN, RED, "#cc79a7"]))
    with figure(10, 4.4) as page:
        fit, agreement = page.subplots(1, 2, width_ratios=[2, 3])
        for label, (marker, colour) in zip(sorted_labels(labels), styles, strict=False):
            chosen = (labels == label) & np.isfinite(spo2_pct)
            reference_pct, read_pct = pairs.reference_pct[chosen], spo2_pct[chosen]
            style = {"marker": marker, "color": colour, "s": 12, "alpha": 0.6, "lw": 0}
            fit.scatter(pairs.ratio[chosen], reference_pct, **style)
            agreement.scatter((read_pct + reference_pct) / 2, read_pct - reference_pct, **style)
        ratios = np.linspace(np.nanmin(pairs.ratio), np.nanmax(pairs.ratio))
        fit.plot(ratios, calibration.curve.spo2_pct(ratios), color="black", lw=1)
        fit.set(xlabel="Ratio", ylabel="Reference (%)", title=f"{calibration.curve.name}, fitted to everyone")

        low, high = calibration.limits_pct
        for name, level, dash in (
            ("95% limit", low, "--"),
            ("bias", (low + high) / 2, "-"),
            ("95% limit", high, "--"),
        ):
            agreement.axhline(level, color="black", lw=0.8, ls=dash)
            agreement.text(
                1.01, level, f"{name} {level:+z.1f}", transform=agreement.get_yaxis_transform(), va="center"
            )
        agreement.axvline(HYPOXAEMIA_PCT, color=GREY, lw=0.8)
        agreement.set(
            xlabel="Mean of probe and reference (%)",
            ylabel="Probe less reference (points)",
            title=f"Subjects left out: Arms {calibration.overall.arms_pct:.1f} from {JUDGED_FROM_PCT} to 100%"
            + (" (simulated)" if pairs.simulated else ""),
        )
        if column:
            names = [printable(f"{column} {label}"[:40]) for label in sorted_labels(labels)]
            page.legend(agreement.collections, names, loc="outside lower center", ncols=min(len(names), 5))
        return rendered(page, "png")
