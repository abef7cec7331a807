from functools import partial
from itertools import islice

from oxitriage.study import plots
from oxitriage.study.blocks import Item, Plot, Report, Table, figure, interval, listed
from oxitriage.study.reports import fitted_model, sections
from oxitriage_study.derivation.ahmed import Ahmed

_MAX_BARS = 20


def _by_size(study: Ahmed) -> Table:
    names = list(study.importances)
    rows = [
        (
            f"{result.predictors}: {names[result.predictors - 1]}",
            interval(result.auc),
            figure(result.auc.value - result.ranking_optimism),
            figure(result.auc.value + result.forest_gain),
            interval(result.calibration_intercept, ".2f"),
            interval(result.calibration_slope, ".2f"),
        )
        for result in study.by_size
    ]
    header = (
        "Predictors, and the last",
        "AUC",
        "Corrected",
        "Forest",
        "Calibration intercept",
        "Calibration slope",
    )
    note = (
        "Means on held-out patients. Brackets hold the middle 95% of the splits, which all have the same "
        "share of events."
    )
    return Table("By number of predictors", header, rows, note)


def build_report(study: Ahmed) -> Report:
    report = sections.start_report(
        study,
        f"Development and internal validation of a model for “{study.flow.outcome}”, from a forest's ranking",
        "To derive a model by the method of Ahmed et al. 2023.",
        set_aside=study.set_aside,
    )
    report.add(
        Item.SUMMARY,
        f"The model has the top {study.size} of {len(study.importances)} candidates: "
        f"{study.performance.name}. Its AUC is {study.auc_corrected:.3f} on held-out patients, corrected "
        "for the ranking.",
    )
    report.add(Item.PREDICTORS, f"The candidates, from the most important, are {listed(study.importances)}.")
    report.add(
        Item.ANALYSIS,
        f"A forest of {study.trees:,} regression trees ranks the candidates by permutation importance, out "
        "of bag. Logistic regressions on the top few are fitted on 80% of the patients and tested on the "
        f"rest, {study.repeats} times.",
        f"In {study.forest_repeats} of those splits the ranking is made again without the held-out "
        "patients, which gives the correction, and a forest is fitted beside each regression. Those "
        "forests have a tenth of the trees.",
        sections.MEASURES,
    )
    top = dict(islice(study.importances.items(), _MAX_BARS))
    report.add(
        Item.DEVELOPMENT,
        Plot(
            "The forest's ranking.",
            partial(plots.bars, top, "Rise in squared error when it is shuffled"),
            (7, 0.8 + 0.24 * len(top)),
        ),
        _by_size(study),
        Plot(
            "Where the curve levels off, further predictors only add work.",
            partial(plots.auc_by_size, study.by_size, study.size),
            (9, 3.8),
        ),
    )
    fitted_model.add_derived_model(report, study)
    sections.add_performance(report, "Apparent performance", study.performance)
    return report
