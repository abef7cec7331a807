"""The pack's settings that the pages offer as fields, and that the preview puts into words."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date
from typing import Any

from oxitriage.errors import BadInput
from oxitriage.hub.languages import N_, _, digits, show_day, translated
from oxitriage.hub.publishing import score_modes, site_changes
from oxitriage.hub.publishing.pack_changes import WEATHER_MODEL, PackChange, is_silent
from oxitriage.hub.web.login import Form
from oxitriage_models import Pack
from oxitriage_models.model import ADMISSION


@dataclass(frozen=True)
class Setting:
    """A form's field. Emptied, it unsets the value, and a site then follows the programme."""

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


def _limit(name: str, label: str) -> Setting:
    def value_in(pack: Pack) -> Any:
        rule = next((rule for rule in pack.rules if rule.name == name), None)
        limits = rule.measurement.limits if rule and rule.measurement else [None]
        return limits[0] if len(limits) == 1 else list(limits)

    return Setting(("limits", name), label, value_in, per_cent=1)


def _threshold(name: str, label: str) -> Setting:
    def value_in(pack: Pack) -> float | None:
        thresholds = (each for model in pack.models if model.name == ADMISSION for each in model.thresholds)
        return next((threshold.at_least for threshold in thresholds if threshold.name == name), None)

    return Setting(("models", ADMISSION, "thresholds", name), label, value_in, per_cent=100)


def _entry(pack: Pack, model: str) -> dict[str, Any]:
    return next((entry for entry in pack.document["models"] if entry["model"]["name"] == model), {})


def _prior_sites(pack: Pack) -> dict[Any, str]:
    return {
        name: translated(name.title())
        for name in _entry(pack, WEATHER_MODEL).get("model", {}).get("sites", ())
    }


_THRESHOLDS = (
    _threshold("refer", N_("Refer from an admission risk of")),
    _threshold("review", N_("Review from an admission risk of")),
)
_LIMITS = (
    _limit("hypoxaemia", N_("Refer when SpO₂ is under")),
    _limit("low_oxygen", N_("Review when SpO₂ is under")),
)
HOSPITAL = Setting(("hospital",), N_("Referral hospital"), lambda pack: pack.document.get("hospital"))
PERCENTAGES = *_THRESHOLDS, *_LIMITS
OF_A_SITE = (
    *_LIMITS,
    HOSPITAL,
    Setting(
        ("models", "malaria", "malaria_area"),
        N_("Malaria area"),
        lambda pack: pack.malaria.is_area,
        lambda _pack: {True: _("yes"), False: _("no")},
    ),
    Setting(
        ("models", "malaria", "tests"),
        N_("Malaria tests"),
        lambda pack: pack.malaria.tests,
        lambda _pack: {"enough": _("enough"), "short": _("in short supply"), "none": _("none")},
    ),
    Setting(
        ("models", "malaria", "positivity"),
        N_("Malaria tests that are positive"),
        lambda pack: _entry(pack, "malaria").get("positivity"),
        per_cent=100,
    ),
    Setting(
        ("models", WEATHER_MODEL, "site"),
        N_("Viral diarrhoea: the study site most like this one"),
        lambda pack: _entry(pack, WEATHER_MODEL).get("site"),
        _prior_sites,
    ),
)


def change_in(form: Form, settings: Iterable[Setting], pack: Pack) -> PackChange:
    """Only the fields that she changed, so that a colleague's later change to another one stands."""
    changed = {
        setting.path: setting.read(form, pack) for setting in settings if form.has_changed(setting.name)
    }
    return PackChange(
        limits={path[1]: value for path, value in changed.items() if path[0] == "limits"},
        settings={".".join(path[1:]): value for path, value in changed.items() if path[0] == "models"},
        hospital=form.text(HOSPITAL.name) if HOSPITAL.path in changed else None,
    )


def in_words(pack: Pack) -> dict[str, str]:
    """By label, each setting that a page can change. A pack's file can change others."""
    mode, weather = score_modes.mode_of(pack), _entry(pack, WEATHER_MODEL).get("weather")
    last_day = weather and max(date.fromisoformat(day["date"]) for day in weather)
    return {_(setting.label): setting.shown(pack) for setting in (*_THRESHOLDS, *OF_A_SITE)} | {
        _("Admission score"): score_modes.DESCRIPTIONS[mode] if mode else _("switched off"),
        _("Silent study"): _("yes") if is_silent(pack) else _("no"),
        _("Weather is known up to"): show_day(last_day) if last_day else _("none"),
    }
