"""The site pages: each site's workers and settings, and its own changes over the programme's pack."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from oxitriage.errors import BadInput
from oxitriage.hub.access import phones, sites
from oxitriage.hub.languages import N_, _, digits
from oxitriage.hub.names import tidy_name
from oxitriage.hub.publishing import packs, site_changes
from oxitriage.hub.publishing.pack_changes import WEATHER_MODEL, PackChange
from oxitriage.hub.web.context import CurrentHub
from oxitriage.hub.web.login import Form, Supervisor, SupervisorForm
from oxitriage.hub.web.pack_preview import show_preview
from oxitriage.hub.web.pages.phones import Number, with_alerts
from oxitriage.hub.web.rendering import render
from oxitriage_models import Pack

router = APIRouter()


@dataclass(frozen=True)
class _Setting:
    """A field of the form. It holds the site's own value, or nothing where it follows the programme."""

    path: site_changes.Path
    label: str
    value_in: Callable[[Pack], Any]
    """The value in force, which may be a default."""
    choices: Callable[[Pack], dict[Any, str]] | None = None
    per_cent: int | None = None
    """For a percentage, the factor from the pack's value."""

    @property
    def name(self) -> str:
        return self.path[-1]

    def as_field(self, value: Any) -> str:
        if value is None or isinstance(value, dict | list):
            return ""
        return f"{value * self.per_cent:.6g}" if self.per_cent else str(value)

    def shown(self, pack: Pack) -> str:
        value = self.value_in(pack)
        if isinstance(value, dict | list):
            return _("set in a file")
        if value is None:
            return _("none")
        if self.choices:
            return self.choices(pack).get(value, str(value))
        return digits(f"{self.as_field(value)}%") if self.per_cent else str(value)

    def read(self, form: Form, pack: Pack) -> Any:
        if not (text := form.text(self.name)):
            return None
        if self.choices:
            return next((value for value in self.choices(pack) if str(value) == text), text)
        if self.per_cent and not 0 < form.number(self.name) <= 100:
            raise BadInput(_("Each limit must be a percentage above 0 and up to 100."))
        return float(form.number(self.name) / self.per_cent) if self.per_cent else text


def _limit(name: str, label: str) -> _Setting:
    def value_in(pack: Pack) -> Any:
        rule = next((rule for rule in pack.rules if rule.name == name), None)
        limits = rule.measurement.limits if rule and rule.measurement else [None]
        return limits[0] if len(limits) == 1 else list(limits)

    return _Setting(("limits", name), label, value_in, per_cent=1)


def _entry(pack: Pack, model: str) -> dict[str, Any]:
    return next((entry for entry in pack.document["models"] if entry["model"]["name"] == model), {})


def _prior_sites(pack: Pack) -> dict[Any, str]:
    return {name: name.title() for name in _entry(pack, WEATHER_MODEL).get("model", {}).get("sites", ())}


_SETTINGS = (
    _limit("hypoxaemia", N_("Refer when SpO₂ is under")),
    _limit("low_oxygen", N_("Review when SpO₂ is under")),
    _Setting(("hospital",), N_("Referral hospital"), lambda pack: pack.document.get("hospital")),
    _Setting(
        ("models", "malaria", "malaria_area"),
        N_("Malaria area"),
        lambda pack: pack.malaria.is_area,
        lambda _pack: {True: _("yes"), False: _("no")},
    ),
    _Setting(
        ("models", "malaria", "tests"),
        N_("Malaria tests"),
        lambda pack: pack.malaria.tests,
        lambda _pack: {"enough": _("enough"), "short": _("in short supply"), "none": _("none")},
    ),
    _Setting(
        ("models", "malaria", "positivity"),
        N_("Malaria tests that are positive"),
        lambda pack: _entry(pack, "malaria").get("positivity"),
        per_cent=100,
    ),
    _Setting(
        ("models", WEATHER_MODEL, "site"),
        N_("Viral diarrhoea: the study site most like this one"),
        lambda pack: _entry(pack, WEATHER_MODEL).get("site"),
        _prior_sites,
    ),
)
_LISTED = _SETTINGS[:4]


@router.get("/sites")
def site_list(request: Request, hub: CurrentHub, _user: Supervisor) -> Response:
    with hub.database.reading() as connection:
        versions = {site: packs.newest_version(connection, site.name) for site in sites.listed(connection)}
        in_force = {version: packs.published(connection, version) for version in set(versions.values())}
        staff = Counter(phone.site for phone in phones.listed(connection))
    return render(request, "sites.html", versions=versions, packs=in_force, staff=staff, columns=_LISTED)


@router.post("/sites")
def add(hub: CurrentHub, user: Supervisor, form: SupervisorForm) -> Response:
    with hub.database.writing() as connection:
        name = sites.named(connection, tidy_name(form.text("site"), _("The site's name")), by=user)
        return RedirectResponse(f"/sites/{sites.by_name(connection, name).id}", 303)


@router.get("/sites/{number}")
def site_page(request: Request, hub: CurrentHub, _user: Supervisor, number: Number) -> Response:
    with hub.database.reading() as connection:
        site = sites.by_id(connection, number)
        version = packs.newest_version(connection, site.name)
        own, programme = packs.own_changes(connection, version), packs.newest(connection)
        fleet = [(phone, alerts) for phone, alerts in with_alerts(connection) if phone.site == site.name]
    in_form = {setting.path for setting in _SETTINGS if setting.as_field(own.get(setting.path))}
    return render(
        request,
        "site.html",
        site=site,
        programme=programme,
        fields=[(setting, setting.as_field(own.get(setting.path))) for setting in _SETTINGS],
        others=site_changes.describe({path: value for path, value in own.items() if path not in in_form}),
        fleet=fleet,
    )


@router.get("/sites/{number}/pack")
def pack_to_edit(hub: CurrentHub, _user: Supervisor, number: Number) -> Response:
    """Unsigned, as `hub pack --site` prints it."""
    with hub.database.reading() as connection:
        document = packs.newest(connection, sites.by_id(connection, number).name).document
    disposition = {"Content-Disposition": f'attachment; filename="site-{number}-pack.json"'}
    return Response(json.dumps(document, indent=1), media_type="application/json", headers=disposition)


@router.post("/sites/{number}/pack")
def change_pack(
    request: Request, hub: CurrentHub, user: Supervisor, form: SupervisorForm, number: Number
) -> Response:
    with hub.database.reading() as connection:
        site = sites.by_id(connection, number)
        pack = packs.newest(connection, site.name)
    changed = {
        setting.path: setting.read(form, pack) for setting in _SETTINGS if form.has_changed(setting.name)
    }
    change = PackChange(
        limits={path[1]: value for path, value in changed.items() if path[0] == "limits"},
        settings={".".join(path[1:]): value for path, value in changed.items() if path[0] == "models"},
        hospital=form.text("hospital") if form.has_changed("hospital") else None,
    )
    note = packs.change_note(change.describe(), form.text("note"))
    return show_preview(request, hub, change, site=site.name, note=note, by=user)


@router.post("/sites/{number}/name")
def rename(hub: CurrentHub, user: Supervisor, form: SupervisorForm, number: Number) -> Response:
    with hub.database.writing() as connection:
        sites.rename(connection, sites.by_id(connection, number), form.text("site"), by=user)
    return RedirectResponse(f"/sites/{number}", 303)


@router.post("/sites/{number}/remove")
def remove(hub: CurrentHub, user: Supervisor, _form: SupervisorForm, number: Number) -> Response:
    with hub.database.writing() as connection:
        sites.remove(connection, sites.by_id(connection, number), by=user)
    return RedirectResponse("/sites", 303)
