from functools import partial

from oxitriage.study import plots
from oxitriage.study.blocks import Item, Plot, Report, Table, figure, interval, listed, p_value, risk
from oxitriage.study.reports import sections
from oxitriage_models.malaria import Costs
from oxitriage_study.derivation.taneja import Taneja


def _add_costs(report: Report, study: Taneja) -> None:
    costs = Costs(**study.limits[0].costs)
    limits = [
        (
            limit.varied,
            " to ".join(map(risk, limit.test_between)) if limit.test_between else "never",
            risk(limit.treat_above),
        )
        for limit in study.limits
    ]
    policies = [
        (
            policy.name,
            f"{policy.cost_per_child:.2f}",
            *(
                f"{count:.1f}"
                for count in (policy.tests_per_100, policy.treated_per_100, policy.missed_per_100)
            ),
        )
        for policy in study.policies
    ]
    given = (
        f"A test costs {costs.test:g}, a treatment {costs.treatment:g} and a missed case "
        f"{costs.missed_case:g}."
    )
    report.add(Item.RISK_GROUPS, f"The decision tree takes the course with the lowest expected cost. {given}")
    report.add(
        Item.PERFORMANCE,
        Plot("The cheapest course is the lowest line.", partial(plots.cost_tree, costs), (8, 3.4)),
        Table("When the costs change", ("Costs", "Test from", "With no test, treat above"), limits, given),
        Table(
            "What each policy would have cost here",
            ("", "Cost per child", "Tests per 100", "Treated per 100", "Missed per 100"),
            policies,
        ),
    )


def build_report(study: Taneja) -> Report:
    report = sections.start_report(
        study,
        f"Development and internal validation of Bayesian networks for “{study.flow.outcome}”",
        "To fit both networks of Taneja et al. 2021, and to see where a test is worth its cost.",
        set_aside=study.set_aside,
        missing="A finding that was not assessed is a state of its own. An untested visit is left out.",
    )
    performances = [contender.performance for contender in study.contenders]
    [best] = (performance for performance in performances if performance.name == study.chosen)
    report.add(
        Item.SUMMARY,
        f"The better network is {best.name}, with a cross-validated AUC of {interval(best.auc)}.",
        study.objection,
    )
    report.add(
        Item.PREDICTORS,
        "The manual network has the structure that the paper drew. Both networks have the nodes "
        f"{listed(study.parents)}.",
    )
    report.add(
        Item.ANALYSIS,
        f"All four models are cross-validated on the same {study.folds} stratified folds. The tree's "
        "structure, the regression's ridge penalty and the forest's depth are chosen anew in each.",
        sections.MEASURES,
    )
    report.add(Item.DEVELOPMENT, f"The better network, {best.name}, is then fitted on every visit.")
    parents = [(node, listed(node_parents)) for node, node_parents in study.parents.items()]
    report.add(
        Item.SPECIFICATION,
        Table("The network", ("Node", "Parents"), parents, "The model file holds its tables.", False, 2),
    )
    at_thresholds = [
        (
            contender.performance.name,
            f"{risk(at.threshold)}{' (Youden)' * (at.threshold == contender.youden_threshold)}",
            interval(at.sensitivity, ".0%"),
            interval(at.specificity, ".0%"),
            figure((at.sensitivity.value + at.specificity.value) / 2, ".2f"),
        )
        for contender in study.contenders
        for at in contender.performance.thresholds
    ]
    tests = [
        (
            contender.performance.name,
            interval(contender.against_manual_network.difference),
            p_value(contender.against_manual_network.p),
        )
        for contender in study.contenders[1:]
    ]
    report.add(
        Item.PERFORMANCE,
        sections.performance_table("By cross-validation", performances),
        Table("Against the manual network, by DeLong's test", ("", "Gain in AUC", "p"), tests),
        sections.curves(performances)[0],
        Table(
            "By threshold",
            ("", "Threshold", "Sensitivity", "Specificity", "Balanced accuracy"),
            at_thresholds,
        ),
    )
    _add_costs(report, study)
    report.add(
        Item.LIMITATIONS,
        "Only tested children count, and they may not be like the rest.",
        "WHO's policy is to test every fever. The tree is for when tests are short, and takes the test to "
        "be always right.",
    )
    return report
