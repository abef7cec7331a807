"""The list of what needs the supervisor, in words: each item with its evidence, and what to do about it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import urlencode

from sqlalchemy import Connection, func, select

from oxitriage.hub.access.phones import Phone
from oxitriage.hub.languages import N_, _, digits, ngettext, number, show_day
from oxitriage.hub.patients import finding, tallies
from oxitriage.hub.patients.visits import today
from oxitriage.hub.storage.schema import visits
from oxitriage.hub.surveillance import queries
from oxitriage.hub.surveillance.comparisons import Difference
from oxitriage.hub.surveillance.queries import Findings, Topic, Watched
from oxitriage.hub.surveillance.rises import Rise
from oxitriage.hub.surveillance.stock import StockOut
from oxitriage.hub.web.pages.phones import with_alerts
from oxitriage.hub.web.rendering import share

_UNREFERRED_DAYS = 90
_NAMES_SHOWN = 10
# With no strength, which a site may change. A programme's own medicine goes by its name in the pack.
_MEDICINES = {
    "amoxicillin": N_("amoxicillin"),
    "artemether_lumefantrine": N_("artemether-lumefantrine"),
    "rectal_artesunate": N_("rectal artesunate"),
    "ors": N_("ORS"),
    "zinc": N_("zinc"),
}

# Each kind's title and advice. Those that can cost a child's life soonest come first.
_URGENT = {
    "not_referred": ("", N_("Find out how each child is, and why there was no referral.")),
    "spo2_high": (
        N_("%(worker)s's probe reads high"),
        N_(
            "It may hide low oxygen. Try another probe on the same children, and replace hers if they differ."
        ),
    ),
    "hypoxaemia": (
        N_("More low oxygen at %(site)s"),
        N_("See whether the children share a village or a probe, and warn the hospital."),
    ),
    "stock": (
        N_("%(worker)s has run out of %(medicine)s"),
        N_("Restock her. This item goes when she next gives the medicine."),
    ),
    "diarrhoea": (
        N_("More diarrhoea at %(site)s"),
        N_("See whether the children share a village or a well, and check the stocks of ORS and zinc."),
    ),
    "breathing_low": (
        N_("%(worker)s counts few breaths"),
        N_("She may miss pneumonia. Count beside her, on the same children."),
    ),
    "same_counts_low": (
        N_("%(worker)s's breathing counts hardly vary"),
        N_("She may miss pneumonia. Count beside her, on the same children."),
    ),
}
_KINDS = _URGENT | {
    "failures_high": (
        N_("%(worker)s's readings often fail"),
        N_("Watch her take one, and try another probe. The Readings page gives the causes."),
    ),
    "spo2_low": (
        N_("%(worker)s's probe reads low"),
        N_("Compare it with another probe on the same children. If they agree, her children are sicker."),
    ),
    "breathing_high": (
        N_("%(worker)s counts many breaths"),
        N_("She may give antibiotics that are not needed. Count beside her, on the same children."),
    ),
    "conflicts": ("", N_("A death or an admission counts until its entry is corrected.")),
    "silent": (
        N_("Phones not heard from for a week: %(count)s"),
        N_("Their visits are missing from this list."),
    ),
    "refused": (N_("Phones with refused records: %(count)s"), N_("Each phone's page gives the reason.")),
    "pack": (N_("Phones without the newest pack: %(count)s"), N_("They get it when they next sync.")),
    "clock": (N_("Phones with a wrong clock: %(count)s"), N_("Ask each worker to set the date and time.")),
}


@dataclass(frozen=True)
class Alert:
    kind: str
    title: str
    evidence: Sequence[str]
    address: str
    site: str = ""
    weekly: Sequence[tuple[int, int]] = ()
    """For a rise: cases and visits, oldest week first."""
    weeks_raised: int = 0

    @property
    def advice(self) -> str:
        return _(_KINDS[self.kind][1])

    @property
    def is_urgent(self) -> bool:
        return self.kind in _URGENT


def _title(kind: str, **values: object) -> str:
    return _(_KINDS[kind][0], **values)


def _visits_address(topic: Topic, days: int, **filters: object) -> str:
    return f"/where-to-look/visits?{urlencode({'topic': topic, 'days': days, **filters})}"


def _since(days: int) -> str:
    return show_day(today() - timedelta(days - 1))


def _figures(found: Difference, probe: str) -> str:
    figures, counted = (
        (found.observed, found.expected, found.limit),
        {"count": found.visits, "since": _since(found.days)},
    )
    if found.topic == "spo2":
        return _(
            "%(count)s readings since %(since)s (%(probe)s) lie %(observed)s points of SpO₂ from what is "
            "expected. The limit for an alert is %(limit)s.",
            probe=probe or _("typed by hand"),
            observed=number(abs(found.observed - found.expected), 1),
            limit=number(abs(found.limit - found.expected), 1),
            **counted,
        )
    sentence = {
        "breathing": N_(
            "%(count)s counts since %(since)s average %(observed)s a minute, where %(expected)s is expected. "
            "The limit for an alert is %(limit)s."
        ),
        "same_counts": N_(
            "%(count)s counts since %(since)s lie on average %(observed)s from her middle one, where "
            "%(expected)s is expected. The limit for an alert is %(limit)s."
        ),
        "failures": N_(
            "A reading failed or was missing at %(observed)s of %(count)s visits since %(since)s, where "
            "%(expected)s is expected. The limit for an alert is %(limit)s."
        ),
    }[found.topic]
    is_rate = found.topic == "breathing"
    observed, expected, limit = (number(n, 1) if is_rate else share(n, 1) for n in figures)
    return _(sentence, observed=observed, expected=expected, limit=limit, **counted)


def _compared_with(found: Difference) -> str:
    if found.from_own_past:
        return _("This is a change from her own earlier visits, allowing for the children's ages and signs.")
    if found.colleagues > 1:
        text = N_("This is against %(count)s others at her site, allowing for the children's ages and signs.")
        return _(text, count=found.colleagues)
    if found.colleagues:
        return _("Her site has only one other to compare with, so either may be wrong.")
    return _("She has no colleague to compare with, so this is against other sites.")


def _of_difference(found: Difference, findings: Findings, phone: Phone) -> Alert:
    kind = f"{found.topic}_{'high' if found.observed > found.expected else 'low'}"
    site, probe = findings.sites[found.site], findings.probes[found.probe] if found.topic == "spo2" else ""
    address = _visits_address(found.topic, found.days, site=site, phone=found.worker, detail=probe)
    evidence = _figures(found, probe), _compared_with(found)
    return Alert(kind, _title(kind, worker=phone.worker), evidence, address, site)


def _of_rise(found: Rise, findings: Findings) -> Alert:
    site = findings.sites[found.site]
    sentence = {
        "hypoxaemia": N_(
            "SpO₂ was under %(limit)s%% in %(cases)s of %(count)s children measured since %(since)s: "
            "%(observed)s, against %(expected)s in earlier weeks."
        ),
        "diarrhoea": N_(
            "%(cases)s of %(count)s children seen since %(since)s had diarrhoea: %(observed)s, against "
            "%(expected)s in earlier weeks."
        ),
    }[found.topic]
    evidence = _(
        sentence,
        limit=digits(f"{findings.spo2_limits_pct[found.site]:g}"),
        cases=number(found.cases),
        count=number(found.visits),
        since=_since(found.days),
        observed=share(found.cases, found.visits),
        expected=share(found.usual_share, 1),
    )
    title = _title(found.topic, site=site or _("(no site)"))
    address = _visits_address(found.topic, found.days, site=site)
    return Alert(found.topic, title, [evidence], address, weekly=found.weekly, weeks_raised=found.days // 7)


def _of_stock_out(found: StockOut, phone: Phone) -> Alert:
    medicine = (
        _(_MEDICINES[found.medicine]) if found.medicine in _MEDICINES else found.medicine.replace("_", " ")
    )
    evidence = ngettext(
        "%(num)s child has gone without it, on %(since)s.",
        "%(num)s children have gone without it since %(since)s.",
        found.children,
        since=_since(found.days),
    )
    address = _visits_address("stock", found.days, phone=phone.id, detail=found.medicine)
    return Alert(
        "stock", _title("stock", worker=phone.worker, medicine=medicine), [evidence], address, phone.site
    )


def _not_referred(connection: Connection, watched: Watched) -> Iterator[Alert]:
    conditions = *watched.in_last(_UNREFERRED_DAYS), tallies.kinds()["hypoxaemia_not_referred"]
    if count := connection.scalar(select(func.count()).select_from(visits).where(*conditions)):
        title = ngettext(
            "%(num)s child with very low oxygen was not referred",
            "%(num)s children with very low oxygen were not referred",
            count,
        )
        evidence = _(
            "SpO₂ was under the pack's limit for referral, since %(since)s.", since=_since(_UNREFERRED_DAYS)
        )
        yield Alert("not_referred", title, [evidence], _visits_address("not_referred", _UNREFERRED_DAYS))


def _conflicts(connection: Connection) -> Iterator[Alert]:
    if count := finding.conflict_count(connection):
        title = ngettext(
            "Accounts disagree for %(num)s child", "Accounts disagree for %(num)s children", count
        )
        yield Alert("conflicts", title, [], "/settle")


def _phones(connection: Connection) -> Iterator[Alert]:
    workers = defaultdict[str, list[str]](list)
    for phone, kinds in with_alerts(connection):
        for kind in kinds:
            workers[kind].append(phone.worker)
    for kind, names in workers.items():
        shown = ", ".join(names[:_NAMES_SHOWN]) + ", …" * (len(names) > _NAMES_SHOWN)
        yield Alert(kind, _title(kind, count=number(len(names))), [shown], "/phones")


def alerts(connection: Connection, watched: Watched) -> list[Alert]:
    found = queries.findings(connection, watched)
    fleet = {phone.id: phone for phone in tallies.fleet(connection)}
    items = [
        *_not_referred(connection, watched),
        *(_of_difference(difference, found, fleet[difference.worker]) for difference in found.differences),
        *(_of_rise(rise, found) for rise in found.rises),
        *(_of_stock_out(lack, fleet[lack.worker]) for lack in found.stock_outs),
        *_conflicts(connection),
        *_phones(connection),
    ]
    return sorted(items, key=lambda alert: list(_KINDS).index(alert.kind))
