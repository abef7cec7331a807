"""The programme's signed model packs.

Versions only increase, so a rollback is a new pack with old content.
"""

import json
import time
from collections.abc import Callable

from sqlalchemy import Connection, func, insert, select, update

from oxitriage.errors import BadInput
from oxitriage.hub.errors import NotFound
from oxitriage.hub.formats.records import Visit
from oxitriage.hub.publishing import pack_checks
from oxitriage.hub.publishing.pack_changes import PackChange, is_silent
from oxitriage.hub.storage import audit
from oxitriage.hub.storage.programme import Hub
from oxitriage.hub.storage.schema import packs, programme
from oxitriage_models import SHIPPED, Field, Pack, default_pack, load_pack
from oxitriage_models.outcomes import describe_outcome

_MAX_REASON_CHARS = 200


class NeedsConfirmation(BadInput):
    """The pack has a limit far from the shipped one, and was not published."""

    def __init__(self, effects: list[str], pack: Pack, *, replaces: Pack, note: str) -> None:
        super().__init__(f"Nothing was published. {' '.join(effects)}")
        self.effects, self.pack, self.replaces, self.note = effects, pack, replaces, note


def newest_version(connection: Connection) -> int:
    return connection.scalar(select(func.max(packs.c.version))) or 0


def envelope(connection: Connection, version: int | None = None) -> str:
    """The signed file of this version, or of the newest."""
    wanted = newest_version(connection) if version is None else version
    text: str | None = connection.scalar(select(packs.c.envelope).where(packs.c.version == wanted))
    if text is None:
        raise NotFound("No pack has been published." if version is None else f"There is no pack {version}.")
    return text


def published(connection: Connection, version: int) -> Pack:
    """Version 0 is the shipped pack, which phones use until the first is published."""
    return load_pack(json.loads(envelope(connection, version))["payload"]) if version else default_pack()


def newest(connection: Connection) -> Pack:
    return published(connection, newest_version(connection))


def every_question(connection: Connection) -> dict[str, tuple[Field, str]]:
    """Every question in any of the programme's packs, with its label from the newest pack that asks it."""
    found: dict[str, tuple[Field, str]] = {}

    def add(pack: Pack) -> None:
        for name, field in pack.questions.items():
            found[name] = field, pack.english.get(f"label.{name}", name)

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
    return model.engine.message("title").text(pack.english) if model else pack.english.get(key, name)


def outcome_of(pack: Pack, model: str) -> str:
    """The outcome that a model predicts. The title can mislead: "Confirmed Ebola" predicts death."""
    outcomes = {entry["model"]["name"]: describe_outcome(entry["model"]) for entry in pack.document["models"]}
    return outcomes.get(model, f"The outcome of the model {model}")


def roll_back(hub: Hub, version: int, *, note: str = "", confirmed: bool = False, by: str) -> int:
    """Roll back: publish an old pack's content as a new version.

    Scores stay hidden or shown as they are now.
    """

    def change(now: Pack) -> Pack:
        return old if is_silent(old) == is_silent(now) else PackChange(hide_score=is_silent(now))(old)

    with hub.database.reading() as connection:
        old = published(connection, version)
    back = f"back to pack {version}" if version else "back to the shipped pack"
    return publish(hub, change, note=change_note(back, note), confirmed=confirmed, by=by)


def change_note(change: str, reason: str) -> str:
    return f"{change}: {reason[:_MAX_REASON_CHARS]}" if reason else change


def publish(hub: Hub, change: Callable[[Pack], Pack], *, note: str, confirmed: bool = False, by: str) -> int:
    """Apply `change` to the newest pack, validate the result as the hub and a phone would, and sign it."""
    with hub.database.writing() as connection:
        # Incrementing the version locks its row, so concurrent publishes are serialised.
        increment = update(programme).values(last_pack_number=programme.c.last_pack_number + 1)
        version: int = connection.execute(increment.returning(programme.c.last_pack_number)).scalar_one()
        in_force = newest(connection)
        pack = change(in_force)
        # Numbers are skipped after a hub was lost. Phones may then hold a pack that is not known here.
        is_known = version == newest_version(connection) + 1
        if is_known and pack_checks.behaviour(pack) == pack_checks.behaviour(in_force):
            raise BadInput("Nothing was published, since this is the same as the pack in force.")
        pack_checks.require_consistent(pack)
        if not confirmed and (effects := pack_checks.large_changes(pack, in_force)):
            raise NeedsConfirmation(effects, pack, replaces=in_force, note=note)
        document = {**pack.document, "version": version}
        # Rename it, so that a visit's pack name tells it from the shipped pack.
        if document["name"] == default_pack().name:
            document["name"] = "programme"
        payload = json.dumps(document, separators=(",", ":"))
        load_pack(payload)
        row = {"version": version, "user_name": by, "at_s": int(time.time()), "note": note}
        connection.execute(insert(packs), row | {"envelope": json.dumps(hub.keys.sign(payload))})
        audit.log(connection, by, "published a pack", version)
    return version
