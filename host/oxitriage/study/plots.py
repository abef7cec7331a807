"""The report's plots. Each draws on the figure that it is given, so matplotlib loads only for a report."""

import math
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from oxitriage.study.blocks import FlagWords
from oxitriage_models.malaria import Costs
from oxitriage_study.derivation.costs import expected_costs
from oxitriage_study.patients.effects import Effect
from oxitriage_study.statistics.decisions import decision_curve, net_benefit
from oxitriage_study.statistics.discrimination import operating_points
from oxitriage_study.statistics.intervals import Interval
from oxitriage_study.statistics.performance import Performance

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from oxitriage_study.derivation.ahmed import BySize

EFFECTS_PER_ROW = 3
_CURVE_POINTS = 400
_LABEL_CHARS = 34


def _colours() -> "cycle[str]":
    from oxitriage.files.figures import AMBER, BLUE, GREEN, RED

    return cycle((BLUE, AMBER, GREEN, RED, "#cc79a7", "#56b4e9", "#000000"))


def _short(name: str) -> str:
    return (name if len(name) <= _LABEL_CHARS else name[: _LABEL_CHARS - 1] + "…").lstrip("_")


def _in_percent(axes: "Axes", *, x: bool = True, y: bool = True) -> None:
    for axis in [axes.xaxis] * x + [axes.yaxis] * y:
        axis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")


def _errors(intervals: Sequence[Interval]) -> list[list[float]]:
    return [
        [max(0, interval.value - interval.low) for interval in intervals],
        [max(0, interval.high - interval.value) for interval in intervals],
    ]


def _curve(
    axes: "Axes", x: Sequence[float], y: Sequence[Interval], colour: str, *, has_band: bool = True
) -> None:
    axes.plot(x, [point.value for point in y], color=colour)
    if has_band:
        axes.fill_between(
            x, [point.low for point in y], [point.high for point in y], color=colour, alpha=0.15, lw=0
        )


def effects(panels: Sequence[Effect], drawing: "Figure") -> None:
    """All on one scale of risk, so that the predictors can be compared."""
    grid = drawing.subplots(
        math.ceil(len(panels) / EFFECTS_PER_ROW), EFFECTS_PER_ROW, sharey=True, squeeze=False
    )
    colour = next(_colours())
    for axes, effect in zip(grid.flat, panels, strict=False):
        if labels := [_short(point)[:16] for point in effect.points if isinstance(point, str)]:
            positions, is_crowded = range(len(labels)), sum(map(len, labels)) > 24
            axes.errorbar(
                positions,
                [risk.value for risk in effect.risks],
                _errors(effect.risks),
                fmt="o",
                ms=4,
                color=colour,
            )
            axes.set_xticks(
                positions,
                labels,
                rotation=45 * is_crowded,
                ha="right" if is_crowded else "center",
                fontsize=8,
            )
            axes.set_xlim(-0.5, len(labels) - 0.5)
        else:
            _curve(axes, list(map(float, effect.points)), effect.risks, colour)
        axes.set_title(_short(effect.column))
        _in_percent(axes, x=False)
    for axes in grid.flat[len(panels) :]:
        axes.set_visible(False)
    for axes in grid[:, 0]:
        axes.set(ylabel="Risk", ylim=(0, None))


def discrimination_and_calibration(performances: Sequence[Performance], drawing: "Figure") -> None:
    roc, calibration = drawing.subplots(1, 2)
    top = 0.0
    for performance, colour in zip(performances, _colours(), strict=False):
        _, sensitivity, false_positive_rate = operating_points(performance.risks, performance.outcome)
        points = np.unique(np.linspace(0, len(sensitivity) - 1, _CURVE_POINTS).astype(int))
        roc.plot(
            [0, *false_positive_rate[points]],
            [0, *sensitivity[points]],
            color=colour,
            label=f"{_short(performance.name)}: {performance.auc.value:.3f}",
        )
        predicted, observed = (
            [group.predicted for group in performance.risk_groups],
            [g.observed for g in performance.risk_groups],
        )
        shares, is_crowded = [share.value for share in observed], len(performances) > 2
        if curve := performance.calibration_curve:
            _curve(calibration, curve.predicted, curve.observed, colour, has_band=not is_crowded)
            top = max(
                top,
                *curve.predicted,
                *(share.value if is_crowded else share.high for share in curve.observed),
            )
        bars = _errors(observed) if len(performances) == 1 else None
        calibration.errorbar(predicted, shares, bars, fmt="o", ms=3.5, lw=0.8, color=colour, alpha=0.7)
        top = max(top, *predicted, *(share.high for share in observed))
    top = min(1, 1.05 * top)
    for axes, end in ((roc, 1.0), (calibration, top)):
        axes.plot([0, end], [0, end], "--", color="#999999", lw=1, zorder=1)
        axes.set(xlim=(0, end), ylim=(0, 1.01 * end))
        _in_percent(axes)
    roc.set(
        title="Discrimination",
        xlabel="Flagged, of those without the outcome",
        ylabel="Flagged, of those with it",
    )
    roc.legend(loc="lower right", title="AUC", fontsize=8, alignment="left")
    calibration.set(title="Calibration", xlabel="Predicted risk", ylabel="Observed")


def decisions(performances: Sequence[Performance], words: FlagWords, drawing: "Figure") -> None:
    curve, spread = drawing.subplots(1, 2)
    first = performances[0]
    share = first.events / first.rows
    top = min(0.99, max(float(np.quantile(first.risks, 0.99)), 2 * share))
    thresholds = np.linspace(top / 200, top, 200)
    for performance, colour in zip(performances, _colours(), strict=False):
        benefit = decision_curve(performance.risks, performance.outcome, thresholds)
        curve.plot(thresholds, 100 * benefit, color=colour, label=_short(performance.name))
    curve.plot(
        thresholds,
        100 * net_benefit(share, 1 - share, thresholds),
        "--",
        color="#777777",
        label=words.everyone,
    )
    curve.axhline(0, color="black", lw=1, label=words.no_one)
    curve.set(title="Decision curve", xlabel="Threshold", ylabel="Net benefit per 100 patients")
    curve.set(xlim=(0, top), ylim=(-15 * share, 105 * share))
    curve.legend(fontsize=8, loc="upper right")
    edges = np.linspace(0, min(1, 1.02 * first.risks.max()), 31)
    for rows, label, colour in (
        (~first.outcome, "without the outcome", "#777777"),
        (first.outcome, "with it", "#d55e00"),
    ):
        counts, _ = np.histogram(first.risks[rows], edges)
        spread.stairs(counts / rows.sum(), edges, fill=True, alpha=0.45, color=colour, label=label)
    spread.set(title="Risks given", xlabel="Predicted risk", ylabel="Share of each group")
    spread.set_ylim(0, 1.12 * spread.get_ylim()[1])
    spread.legend(fontsize=8, loc="upper center", ncols=2)
    _in_percent(curve, y=False)
    _in_percent(spread)


def by_group(performances: Sequence[Performance], drawing: "Figure") -> None:
    left, right = drawing.subplots(1, 2, sharey=True)
    positions, colour = range(len(performances)), next(_colours())
    for axes, title, ideal, estimates in (
        (left, "AUC (0.5 is chance)", 0.5, [performance.auc for performance in performances]),
        (
            right,
            "Calibration intercept (above 0: risks too low)",
            0,
            [performance.calibration_intercept for performance in performances],
        ),
    ):
        axes.errorbar(
            [estimate.value for estimate in estimates],
            positions,
            xerr=_errors(estimates),
            fmt="o",
            ms=4,
            color=colour,
        )
        axes.axvline(ideal, ls="--", color="#999999", lw=1)
        axes.set_title(title)
    left.set_yticks(positions, [_short(performance.name) for performance in performances])
    left.set_ylim(len(performances) - 0.5, -0.5)


def bars(lengths: Mapping[str, float], label: str, drawing: "Figure") -> None:
    axes = drawing.subplots()
    axes.barh(range(len(lengths)), list(lengths.values()), color=next(_colours()), height=0.7)
    axes.set_yticks(range(len(lengths)), list(map(_short, lengths)))
    axes.set(xlabel=label, ylim=(len(lengths) - 0.5, -0.5))


def auc_by_size(by_size: Sequence["BySize"], chosen: int, drawing: "Figure") -> None:
    axes, colours, positions = drawing.subplots(), _colours(), range(len(by_size))
    lines = {
        "regression, ranked on all patients": [result.auc.value for result in by_size],
        "regression, corrected for the ranking": [
            result.auc.value - result.ranking_optimism for result in by_size
        ],
        "forest, ranked on all patients": [result.auc.value + result.forest_gain for result in by_size],
    }
    lows, highs = [result.auc.low for result in by_size], [result.auc.high for result in by_size]
    axes.fill_between(
        positions, lows, highs, color="#0072b2", alpha=0.1, lw=0, label="the middle 95% of splits"
    )
    for (label, aucs), colour in zip(lines.items(), colours, strict=False):
        axes.plot(positions, aucs, "o-", ms=4, color=colour, label=label)
    sizes = [result.predictors for result in by_size]
    axes.axvline(sizes.index(chosen), ls=":", color="black", lw=1, label="kept")
    axes.set_xticks(positions, list(map(str, sizes)))
    axes.set(xlabel="Predictors, from the top of the ranking", ylabel="AUC on held-out patients")
    drawing.legend(fontsize=8, loc="outside right center")


def history(shares: Sequence[float], drawing: "Figure") -> None:
    axes = drawing.subplots()
    axes.stairs(shares, np.linspace(0, 12, len(shares) + 1), color=next(_colours()), baseline=None, lw=1.5)
    axes.set_xticks(np.arange(12) + 0.5, list("JFMAMJJASOND"))
    axes.set(xlim=(0, 12), ylim=(0, None), xlabel="Month", ylabel="Share with a virus alone")
    _in_percent(axes, x=False)


def cost_tree(costs: Costs, drawing: "Figure") -> None:
    axes, probabilities = drawing.subplots(), np.linspace(0, 1, 201)
    for (course, expected), colour in zip(
        expected_costs(costs, probabilities).items(), _colours(), strict=False
    ):
        axes.plot(probabilities, expected, color=colour, label=str(course))
    lowest, highest = costs.test_between
    if lowest < highest:
        axes.axvspan(lowest, highest, color="#0072b2", alpha=0.08, lw=0, label="a test is cheapest")
    axes.set(xlim=(0, 1), ylim=(0, 1.3 * (costs.test + costs.treatment)))
    axes.set(xlabel="Probability of malaria", ylabel="Expected cost for one child")
    axes.legend(fontsize=8, loc="lower right")
    _in_percent(axes, y=False)
