import json
import shlex
from functools import partial

from oxitriage.study import plots
from oxitriage.study.blocks import Item, Plot, Report, Table, figure, interval, listed, p_value, risk
from oxitriage.study.reports import sections
from oxitriage_study.derivation.brintz import Brintz


def _publishing(study: Brintz) -> str:
    name = study.document["name"] if study.document else ""
    settings = (
        f"{name}.{key}={json.dumps(value, separators=(',', ':'))}" for key, value in study.settings.items()
    )
    return " ".join(f"--set {shlex.quote(setting)}" for setting in settings) + " --weather FILE" * (
        "climate" in study.settings["use"]
    )


def build_report(study: Brintz) -> Report:
    report = sections.start_report(
        study,
        f"The post-test odds of viral diarrhoea at the site “{study.site}”",
        "To fit a new site's history, season and climate, by the method of Brintz et al. 2021.",
    )
    performances, sources = (
        [combination.performance for combination in study.combinations],
        study.settings["use"],
    )
    [best] = (
        performance for performance in performances if performance.name == "+".join(["patient", *sources])
    )
    report.add(
        Item.SUMMARY,
        f"On the visits from {study.later_from}, the patient's findings alone have an AUC of "
        f"{interval(performances[0].auc)}.",
        f"With {listed(sources)} it is {interval(best.auc)}."
        if sources
        else "No further source clearly improves on that.",
        study.objection or f"To use it, publish the file with: {_publishing(study)}",
    )
    report.add(
        Item.PREDICTORS,
        f"The patient's part reads {listed(variable.name for variable in study.participants)}, "
        "and is not refitted.",
    )
    report.add(
        Item.ANALYSIS,
        f"The site's parts come from the visits before {study.later_from}. History is the viral share "
        "within 29 days of the date in any year. Season is a regression on the year's sine and cosine, and "
        "climate one on the mean temperature and rain of the 14 days before. Those two are adjusted for "
        "the patient's findings. Each source multiplies the odds by its own over the cohort's.",
        sections.MEASURES,
    )
    report.add(
        Item.RISK_GROUPS,
        "Antibiotics are spared above a threshold that was 95% specific here and in the model's own cohort.",
    )
    report.add(
        Item.DEVELOPMENT,
        Plot(
            "The site's history, which is the pre-test probability.",
            partial(plots.history, study.components["history"]),
            (8, 2.8),
        ),
    )
    weights = [
        (f"{source}: {term}", figure(weight, ".5g"))
        for source in ("season", "climate")
        for term, weight in study.components.get(source, {}).items()
        if isinstance(weight, float)
    ]
    report.add(Item.SPECIFICATION, Table("The site's fits", ("Term", "Coefficient"), weights))
    gains = [
        (
            combination.performance.name,
            interval(combination.against_patient_alone.difference),
            p_value(combination.against_patient_alone.p),
        )
        for combination in study.combinations[1:]
    ]
    sparing = [
        (
            performance.name,
            risk(at.threshold),
            f"{at.referred_per_100:.0f}",
            interval(at.sensitivity, ".0%"),
            interval(at.specificity, ".0%"),
        )
        for performance in performances
        for at in performance.thresholds
    ]
    report.add(
        Item.PERFORMANCE,
        sections.performance_table(f"On the visits from {study.later_from}", performances),
        Table("Against the patient alone, by DeLong's test", ("", "Gain in AUC", "p"), gains),
        sections.curves(performances[:4])[0],
        Table(
            "Sparing antibiotics", ("", "Threshold", "Spared per 100", "Sensitivity", "Specificity"), sparing
        ),
    )
    report.add(
        Item.LIMITATIONS, "The sources are chosen on the visits that test them, which flatters the best one."
    )
    return report
