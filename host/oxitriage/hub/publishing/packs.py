"""The signed model packs of the programme and its sites.

All share one series of versions, and a phone refuses a lower one than it has. The pack in force at a site is
the newest of its own and the programme's. So a change to the programme's is signed again for each site that
has changes of its own, and a rollback is a new pack with old content.
"""

import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from sqlalchemy import BindParameter, ColumnElement, Connection, bindparam, func, insert, select, update

from oxitriage.errors import BadInput
from oxitriage.hub.access import sites
from oxitriage.hub.errors import NotFound
from oxitriage.hub.formats.records import Visit
from oxitriage.hub.languages import _, say, wording
from oxitriage.hub.publishing import pack_checks, site_changes
from oxitriage.hub.publishing.pack_changes import PackChange, is_silent
from oxitriage.hub.storage import audit
from oxitriage.hub.storage.programme import Hub
from oxitriage.hub.storage.row_security import every_site, require_every_site
from oxitriage.hub.storage.schema import packs, programme
from oxitriage_models import SHIPPED, Field, ModelError, Pack, default_pack, load_pack
from oxitriage_models.conditions import Comparison
from oxitriage_models.outcomes import describe_outcome

Change = Callable[[Pack], Pack]

_MAX_REASON_CHARS = 200


class NeedsConfirmation(BadInput):
    """The pack has a limit far from the shipped one, and was not published."""


@dataclass(frozen=True)
class Replacement:
    """A change that replaces a site's own. A pack alone hides those of them that the programme shares."""

    change: Change
    own_changes: site_changes.Settings

    def __call__(self, in_force: Pack) -> Pack:
        return self.change(in_force)


def _applies_to(site: str | BindParameter[str] | None) -> ColumnElement[bool]:
    return packs.c.site.is_(None) | (packs.c.site == site)


_NEWEST_VERSION = select(func.max(packs.c.version)).where(_applies_to(bindparam("site")))


def newest_version(connection: Connection, site: str | None = None) -> int:
    """The version in force at a site or, with none, the programme's own."""
    return connection.scalar(_NEWEST_VERSION, {"site": site}) or 0


def envelope(connection: Connection, version: int | None = None, *, site: str | None = None) -> str:
    """The signed file of this version, or of the one in force."""
    wanted = newest_version(connection, site) if version is None else version
    text: str | None = connection.scalar(select(packs.c.envelope).where(packs.c.version == wanted))
    if text is None:
        raise NotFound(
            _(
                "No pack has been published." if version is None else "There is no pack %(version)s.",
                version=version,
            )
        )
    return text


@lru_cache(32)
def _loaded(payload: str) -> Pack:
    """Loading works through a pack's examples, which is slow, and the Sites page needs every site's."""
    return load_pack(payload)


def published(connection: Connection, version: int) -> Pack:
    """Version 0 is the shipped pack, which phones use until the first is published."""
    return _loaded(json.loads(envelope(connection, version))["payload"]) if version else default_pack()


def newest(connection: Connection, site: str | None = None) -> Pack:
    return published(connection, newest_version(connection, site))


def site_of(connection: Connection, version: int) -> str | None:
    """The site that a pack was signed for. None for the programme's, and for a version that is not known."""
    site: str | None = connection.scalar(select(packs.c.site).where(packs.c.version == version))
    return site


def sites_with_own_pack(connection: Connection) -> list[str]:
    """Those whose phones must not be given the programme's file."""
    names = (site.name for site in sites.listed(connection))
    return [name for name in names if own_changes(connection, newest_version(connection, name))]


def own_changes(connection: Connection, version: int) -> site_changes.Settings:
    """What a site's pack held over the programme's."""
    return site_changes.from_text(
        connection.scalar(select(packs.c.site_changes).where(packs.c.version == version))
    )


def every_question(connection: Connection) -> dict[str, tuple[Field, str]]:
    """Every question in any of the programme's packs, with its label from the newest pack that asks it."""
    found: dict[str, tuple[Field, str]] = {}

    def add(pack: Pack) -> None:
        for name, question in pack.questions.items():
            found[name] = question, pack.english.get(f"label.{name}", name)

    add(default_pack().switched(on=SHIPPED))
    earlier = None
    for text in connection.scalars(
        select(packs.c.envelope).order_by(packs.c.version).execution_options(yield_per=5)
    ):
        document = json.loads(json.loads(text)["payload"])
        asked = (
            document.get("changes") or document.get("rules"),  # "rules" in format version 1.
            [(e["model"]["inputs"], e.get("on", True)) for e in document["models"]],
        )
        if asked != earlier:  # Most packs change only a threshold or the weather.
            add(load_pack(document))
        earlier = asked
    return found


def used_by(connection: Connection, visit: Visit) -> Pack:
    """The pack that a visit used, or the shipped pack if this hub does not have it."""
    used = visit.decision.pack
    is_ours = used and used.name != default_pack().name
    known = (
        used and is_ours and connection.scalar(select(packs.c.version).where(packs.c.version == used.version))
    )
    return published(connection, known or 0)


def title_of(pack: Pack, name: str) -> str:
    """A model's title as the phone shows it. A model refitted to another outcome gets a different title."""
    model = next((model for model in pack.models if model.name == name), None)
    key = f"model.{name}.title"
    return say(model.engine.message("title"), wording(pack)) if model else wording(pack).get(key, name)


def outcome_of(pack: Pack, model: str) -> str:
    """The outcome that a model predicts. The title can mislead: "Confirmed Ebola" predicts death."""
    outcomes = {entry["model"]["name"]: describe_outcome(entry["model"]) for entry in pack.document["models"]}
    return outcomes.get(model, f"The outcome of the model {model}")


def going_back(connection: Connection, version: int, site: str | None = None) -> Change:
    """The change that brings back an old pack. Scores stay hidden or shown as they are now.

    For a site it brings back the changes that it then had, over today's programme pack. Version 0 had none.
    """
    old, signed_for = published(connection, version), site_of(connection, version)
    if signed_for not in (None, site):
        raise BadInput(f"Pack {version} was for {signed_for or 'workers with no site'}, and only for there.")
    own = {}
    if site is not None:
        # A programme's pack holds no site's changes: those are in the site's pack before it.
        held = version if signed_for else _version_as_of(connection, version - 1, site)
        then, now = published(connection, _version_as_of(connection, held)), newest(connection)
        own = site_changes.carried_over(own_changes(connection, held), then, now)
        old = site_changes.applied(own, now)
        own.pop(site_changes.SILENT, None)
        if site_changes.SILENT in own_changes(connection, newest_version(connection, site)):
            own[site_changes.SILENT] = True

    def change(now: Pack) -> Pack:
        return old if is_silent(old) == is_silent(now) else PackChange(hide_score=is_silent(now))(old)

    return Replacement(change, own)


def _version_as_of(connection: Connection, version: int, site: str | None = None) -> int:
    """The version that was in force when this one was the last to be signed."""
    earlier = _applies_to(site), packs.c.version <= version
    return connection.scalar(select(func.max(packs.c.version)).where(*earlier)) or 0


def roll_back(
    hub: Hub, version: int, *, site: str | None = None, note: str = "", confirmed: bool = False, by: str
) -> int:
    """Publish an old pack's content as a new version."""
    with hub.database.reading() as connection:
        change = going_back(connection, version, site)
    note = change_note(describe_going_back(version, site), note)
    return publish(hub, change, site=site, note=note, confirmed=confirmed, by=by)


def describe_going_back(version: int, site: str | None) -> str:
    first = "the shipped pack" if site is None else "the programme's pack"
    return f"back to pack {version}" if version else f"back to {first}"


def change_note(change: str, reason: str) -> str:
    return f"{change}: {reason[:_MAX_REASON_CHARS]}" if reason else change


@dataclass(frozen=True)
class Planned:
    """A pack that a publish would sign."""

    site: str | None
    """None for the programme's own, which is in force at every site that is not planned beside it."""
    old: Pack
    new: Pack
    own_changes: site_changes.Settings = field(default_factory=dict)
    dropped: Sequence[site_changes.Path] = ()
    """The site's thresholds and recalibrations for a model that the programme replaces."""

    def effects(self) -> list[str]:
        """The changes that need confirming."""
        return pack_checks.large_changes(self.new, self.old) + [
            _(
                "The site's own %(setting)s will be dropped, since it was chosen for the old model.",
                setting=".".join(path[1:]),
            )
            for path in self.dropped
        ]


def _checked(planned: Planned) -> Planned:
    pack_checks.require_consistent(planned.new)
    return planned


def _plan_site(connection: Connection, change: Change, site: str) -> Planned:
    version, base = newest_version(connection, site), newest(connection)
    old, own = published(connection, version), own_changes(connection, version)
    if isinstance(change, PackChange) and site_changes.WEATHER not in own:
        change = replace(change, keeps_weather=False)  # Two stations' days must not be mixed.
    wanted = change(old)
    if is_silent(base) and not is_silent(wanted):
        raise BadInput(_("Nothing was published, since the programme's silent study holds at every site."))
    own = site_changes.needed_for(
        wanted, base, change.own_changes if isinstance(change, Replacement) else own
    )
    return _checked(Planned(site, old, site_changes.applied(own, base), own))


def _plan_followers(connection: Connection, base: Planned) -> Iterator[Planned]:
    """The packs of the sites that have changes of their own, over the programme's new one."""
    for site in sites.listed(connection):
        version = newest_version(connection, site.name)
        if own := own_changes(connection, version):
            kept = site_changes.carried_over(own, base.old, base.new)
            dropped = [path for path in own if path not in kept]
            try:
                new = site_changes.applied(kept, base.new)
                yield _checked(Planned(site.name, published(connection, version), new, kept, dropped))
            except (BadInput, ModelError) as error:
                raise BadInput(
                    _(
                        "This does not fit the changes that %(site)s has made. %(reason)s",
                        site=site.name,
                        reason=str(error),
                    )
                ) from None


def _may_hold_unknown_packs(connection: Connection, version: int) -> bool:
    """Numbers are skipped after a hub was lost. Phones may then hold a later pack that is not known here."""
    last: int = connection.execute(select(programme.c.last_pack_number)).scalar_one()
    with every_site(connection):
        return (
            connection.execute(select(func.count()).where(packs.c.version > version)).scalar_one()
            < last - version
        )


def plan(connection: Connection, change: Change, site: str | None = None) -> list[Planned]:
    """What a publish would sign, checked as the hub and a phone would. The pack that was named is first."""
    if site is None:
        require_every_site(connection)
        old = newest(connection)
        named = _checked(Planned(None, old, change(old)))
    else:
        named = _plan_site(connection, change, sites.by_name(connection, site).name)
    version = newest_version(connection, named.site)
    before = pack_checks.behaviour(named.old), own_changes(connection, version)
    is_same = (pack_checks.behaviour(named.new), named.own_changes) == before
    if is_same and not _may_hold_unknown_packs(connection, version):
        raise BadInput(_("Nothing was published, since this is the same as the pack in force."))
    return [named, *(_plan_followers(connection, named) if site is None else ())]


def large_changes(planned: Sequence[Planned]) -> list[str]:
    """What needs confirming. An effect is given once, with its site unless it is the named pack's."""
    named = planned[0].effects()
    return named + [
        _("At %(site)s: %(effect)s", site=other.site, effect=effect)
        for other in planned[1:]
        for effect in other.effects()
        if effect not in named
    ]


def replaced_by(planned: Sequence[Planned]) -> str:
    """Names the packs that a preview compared with, so that she signs only what she saw."""
    return ", ".join(f"{pack.old.name} {pack.old.version}" for pack in planned)


def _lock(connection: Connection) -> None:
    """Serialise publishes."""
    with every_site(connection):
        connection.execute(select(programme).with_for_update())


def _sign(hub: Hub, connection: Connection, document: Mapping[str, Any], *, by: str, **row: Any) -> int:
    increment = update(programme).values(last_pack_number=programme.c.last_pack_number + 1)
    version: int = connection.execute(increment.returning(programme.c.last_pack_number)).scalar_one()
    # Rename it, so that a visit's pack name tells it from the shipped pack.
    name = "programme" if document["name"] == default_pack().name else document["name"]
    payload = json.dumps({**document, "name": name, "version": version}, separators=(",", ":"))
    _loaded(payload)
    row |= {"version": version, "user_name": by, "at_s": int(time.time())}
    connection.execute(insert(packs), row | {"envelope": json.dumps(hub.keys.sign(payload))})
    audit.log(connection, by, "published a pack", version)
    return version


def publish(
    hub: Hub,
    change: Change,
    *,
    site: str | None = None,
    note: str,
    confirmed: bool = False,
    replaces: str | None = None,
    by: str,
) -> int:
    """Apply `change` to a site's pack or the programme's, and sign what `plan` gives. Returns its version.

    `replaces` is what `replaced_by` gave at the preview.
    """
    with hub.database.writing() as connection:
        _lock(connection)
        planned = plan(connection, change, site)
        if replaces not in (None, replaced_by(planned)):
            raise BadInput(_("Nothing was published, since the pack in force has changed: start again."))
        if not confirmed and (effects := large_changes(planned)):
            raise NeedsConfirmation(f"Nothing was published. {' '.join(effects)}")
        versions = []
        for pack in planned:
            row = {"site": pack.site, "site_changes": site_changes.to_text(pack.own_changes), "note": note}
            versions.append(_sign(hub, connection, pack.new.document, by=by, **row))
    return versions[0]


def outrank(hub: Hub, connection: Connection, site: str, held: int, *, note: str, by: str) -> None:
    """Sign a site's pack again, unchanged, if a phone that holds version `held` would refuse it."""
    _lock(connection)
    if (version := newest_version(connection, site)) < held:
        payload = version and json.loads(envelope(connection, version))["payload"]
        document = json.loads(payload) if payload else default_pack().document
        own = site_changes.to_text(own_changes(connection, version))
        _sign(hub, connection, document, by=by, site=site, site_changes=own, note=note)


def version_for(hub: Hub, connection: Connection, site: str, held: int) -> int:
    """The version that a phone should have. It may hold another site's, from a file carried in error."""
    if (version := newest_version(connection, site)) >= held or site_of(connection, held) in (None, site):
        return version
    outrank(
        hub, connection, site, held, note="signed again for a phone with another site's pack", by="the hub"
    )
    return newest_version(connection, site)


def hypoxaemia_limit(connection: Connection, version: int) -> Comparison | None:
    """The SpO2 under which a pack refers. None if the pack is not known, or has no such rule."""
    # A version's content never changes, and loading a pack is slow.
    known: dict[int, Comparison | None] = connection.info.setdefault("hypoxaemia_limits", {})
    if version not in known:
        with suppress(NotFound):
            rules = published(connection, version).rules
            limits = (rule.measurement for rule in rules if rule.name == "hypoxaemia")
            known[version] = next((limit for limit in limits if limit and limit.name == "spo2_pct"), None)
    return known.get(version)
