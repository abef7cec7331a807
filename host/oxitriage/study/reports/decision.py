"""The report of `study validate --model decision`."""

from oxitriage.study.blocks import Item, Report, Table, interval, listed
from oxitriage.study.reports.sections import start_report
from oxitriage_study.decision_validation import DecisionValidation, PackResult, Patients

_URGENCIES = {"now": "now", "today": "today", "any": "now or today"}


def _title(result: PackResult) -> str:
    return {"default": "the shipped pack", "iccm": "plain iCCM"}.get(
        result.pack, f"{result.pack} {result.version}"
    )


def _patients(patients: Patients) -> str:
    return f"{patients.rows:,} ({patients.events:,})"


def _referrals(study: DecisionValidation) -> Table:
    rows = [
        (
            _title(result),
            _URGENCIES[urgency],
            f"{referrals.referred:,}",
            interval(referrals.per_100, ".1f"),
            f"{referrals.events:,} of {study.flow.events:,}",
            interval(referrals.sensitivity, ".0%"),
            interval(referrals.specificity, ".0%"),
        )
        for result in study.packs
        for urgency, referrals in result.referrals.items()
        if urgency == "now" or result.referrals["today"].referred
    ]
    header = ("Pack", "Referred", "Patients", "Per 100", "With the outcome", "Sensitivity", "Specificity")
    return Table("Referrals by urgency", header, rows, text_columns=2)


def _differences(study: DecisionValidation) -> Table:
    first, *others = study.packs
    titles = [_title(other) for other in others for _ in ("now", "any")]
    rows = [
        (
            title,
            _URGENCIES[difference.urgency],
            _patients(difference.only_first),
            _patients(difference.only_other),
        )
        for title, difference in zip(titles, study.differences, strict=True)
    ]
    header = ("Beside", "Referred", f"Only by {_title(first)}", "Only by the other")
    return Table("Where the packs differ", header, rows, "Patients (with the outcome).", text_columns=2)


def _triggers(result: PackResult, *, in_terminal: bool) -> Table:
    rows = [
        (
            trigger.name,
            trigger.urgency,
            _patients(trigger.holds),
            _patients(trigger.only_reason_now) if trigger.urgency == "now" else "-",
            _patients(trigger.only_reason),
        )
        for trigger in result.triggers
    ]
    return Table(
        f"What each rule and score adds to {_title(result)}",
        ("Rule or score", "Urgency", "Holds for", "Sent at once only for it", "Referred only for it"),
        rows,
        "Patients (with the outcome). The last two columns are what would be lost without that one alone.",
        in_terminal=in_terminal,
        text_columns=2,
    )


def _summary(study: DecisionValidation, result: PackResult) -> str:
    now, today, events = result.referrals["now"], result.referrals["today"], study.flow.events
    title = _title(result)
    return (
        f"{title[0].upper()}{title[1:]} sends {now.per_100.value:.1f} in 100 at once, with {now.events:,} of "
        f"the {events:,} who had the outcome, and {today.per_100.value:.1f} in 100 today, with "
        f"{today.events:,}. It does not refer {result.not_referred.rows:,}, of whom "
        f"{result.not_referred.events:,} had the outcome."
    )


def build_report(study: DecisionValidation) -> Report:
    first = study.packs[0]
    report = start_report(
        study,
        f"The whole decision of {_title(first)}",
        "To find whom the app would have referred, how urgently, and by which rule or score.",
        missing=(
            "Only a row with no outcome is left out. A blank cell is not assessed, as on the phone. "
            f'Signs with no column that were assumed to be "no": {listed(first.assumed_no)}. '
            f"Questions with no column that stayed missing: {listed(first.not_assessed)}."
        ),
    )
    report.add(Item.SUMMARY, *(_summary(study, result) for result in study.packs))
    report.add(
        Item.ANALYSIS,
        "Each patient is decided by the same rules and scores as on the phone. Nothing is fitted. Shares "
        "have Wilson's interval. Plain iCCM is the referral signs of WHO's community chart, all urgent, with "
        "no oximetry and no score.",
    )
    report.add(
        Item.SPECIFICATION, "`oxitriage models --rules` prints the protocol, with --pack for a pack's."
    )
    report.add(
        Item.PERFORMANCE,
        _referrals(study),
        _differences(study),
        *(_triggers(result, in_terminal=result is first) for result in study.packs),
    )
    report.add(
        Item.LIMITATIONS,
        "The patients were treated as their own clinicians chose. This shows whom the app would have "
        "referred, and not what would then have happened to them.",
    )
    return report
