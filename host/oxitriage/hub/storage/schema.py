"""The hub's tables. A change here needs a migration; a test compares the two on both databases.

Times that end in `_s` are seconds since 1970. Secrets are stored only as digests.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Date,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    column,
)

REVISION = "0005"

MEDICINES = ("amoxicillin", "artemether_lumefantrine", "rectal_artesunate", "ors", "zinc")

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)


def _required(name: str, *kind: Any, **options: Any) -> Column[Any]:
    return Column(name, *kind, nullable=False, **options)


def _days_where(name: str, condition: ColumnElement[bool]) -> Index:
    """A partial index, for the few visits that the overview always looks for."""
    return Index(f"ix_visits_{name}", "day", sqlite_where=condition, postgresql_where=condition)


def _part_of_visit(**options: Any) -> Column[Any]:
    return _required("visit_id", ForeignKey("visits.id", ondelete="CASCADE"), **options)


programme = Table(
    "programme",
    metadata,
    Column("id", Text, primary_key=True),
    _required("epoch", Text),
    _required("last_pack_number", BigInteger),
)

users = Table(
    "users",
    metadata,
    Column("name", Text, primary_key=True),
    _required("password_hash", Text),
    _required("role", Text, server_default="caller"),
    Column("site_ids", Text),  # A JSON list of the sites that the login is limited to; null for all.
)

sessions = Table(
    "sessions",
    metadata,
    Column("digest", Text, primary_key=True),
    _required("user_name", ForeignKey("users.name", ondelete="CASCADE")),
    _required("expires_s", BigInteger),
)

# Idempotency records: each recent form submission, and its encrypted reply (null while in progress).
submissions = Table(
    "submissions",
    metadata,
    Column("digest", Text, primary_key=True),
    _required("at_s", BigInteger, index=True),
    Column("reply", LargeBinary),
)

failures = Table(
    "failures", metadata, _required("source", Text, index=True), _required("at_s", BigInteger, index=True)
)

audit = Table(
    "audit",
    metadata,
    Column("id", Integer, primary_key=True),
    _required("at_s", BigInteger),
    _required("user_name", Text),
    _required("deed", Text),
    _required("subject", Text),
)

# `key` is the folded name. Each column called `site` holds `name`, and follows when it is changed.
sites = Table(
    "sites",
    metadata,
    Column("id", Integer, primary_key=True),
    _required("name", Text),
    _required("key", Text, unique=True),
)

phones = Table(
    "phones",
    metadata,
    Column("id", Integer, primary_key=True),
    _required("worker", Text),
    _required("worker_key", Text, unique=True),
    _required("site", Text),
    Column("code_digest", Text, unique=True),
    Column("code_expires_s", BigInteger),
    Column("credential_digest", Text, unique=True),
    Column("contact_s", BigInteger),
    Column("by_file", Boolean),
    Column("clock_s", BigInteger),
    Column("clock_error_s", BigInteger),
    Column("app_version", Text),
    Column("pack_version", BigInteger),
    Column("unsent", BigInteger),
    Column("refused", Integer),
    Column("refusal", Text),
    Column("recovery", Text),
    _required("last_number", BigInteger, server_default="0"),  # Of her facts and notices.
    Column("invited_s", BigInteger),
)

# The sites that workers have left, so that a visit which arrives late counts where it was made.
postings = Table(
    "postings",
    metadata,
    Column("id", Integer, primary_key=True),
    _required("phone_id", ForeignKey("phones.id")),
    _required("site", Text),
    _required("until_s", BigInteger),
)

# The codes that `phones.recovery` held before. Each still opens the backups that were made in its time.
recovery_codes = Table(
    "recovery_codes",
    metadata,
    Column("phone_id", ForeignKey("phones.id"), primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    _required("until_s", BigInteger),
    _required("code", Text),
)

# An erased child keeps this row as a tombstone, with only a random ID, so that later imports are refused.
children = Table(
    "children",
    metadata,
    Column("id", Text, primary_key=True),
    Column("phone_id", ForeignKey("phones.id")),
    _required("erased", Boolean),
    Column("group_id", Text, index=True),  # Shared by records whose facts are read together; else null.
    Column("telephone_key", Text),
    Column("home_key", Text),
    _required("conflicts", Integer, server_default="0", index=True),
    Column("is_distinct", Boolean),  # A supervisor has said that she is no duplicate.
    Index(None, "phone_id", "erased"),
    Index(None, "telephone_key", "is_distinct"),
    Index(None, "home_key", "is_distinct"),
)

erased_visits = Table("erased_visits", metadata, Column("id", Text, primary_key=True))

# Every child's history. `phone_id` is her present worker's, and `number` is the fact's place in that feed.
facts = Table(
    "facts",
    metadata,
    Column("id", Text, primary_key=True),
    _required("child_id", Text, index=True),
    _required("phone_id", Integer),
    _required("number", BigInteger),
    _required("received_s", BigInteger),
    _required("document", Text),
    Index(None, "phone_id", "number"),
)

# The rest of a phone's feed: the IDs of what has been erased, or handed to another worker.
notices = Table(
    "notices",
    metadata,
    Column("phone_id", ForeignKey("phones.id"), primary_key=True),
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    _required("kind", Text),
    _required("subject", Text, index=True),
)

# What the dashboard counts and lists, derived from the facts. `phone_id` is the worker who saw the child.
visits = Table(
    "visits",
    metadata,
    Column("id", Text, primary_key=True),
    _required("child_id", ForeignKey("children.id"), index=True),
    _required("phone_id", ForeignKey("phones.id")),
    _required("day", Date),
    _required("started_s", BigInteger),
    _required("clock_doubtful", Boolean),
    _required("simulated", Boolean),
    _required("action", Text),
    Column("spo2_pct", Double),
    _required("follow_up", Text),
    Column("admission", Boolean),
    Column("died", Boolean),
    _required("search_text", Text),
    Column("due_on", Date),  # Of the outcome call, while there is one to make.
    Column("late_on", Date),
    Column("fact_id", Text),  # Of the version that stands.
    Column("urgency", Text),  # Of a referral.
    Column("referral", Text),  # A `history.referrals.State`, where "arrived" is a completed referral.
    Column("arrival_days", Integer),
    Column("reply_to_do", Boolean),  # The worker has yet to act on the hospital's reply.
    Column("admitted", Boolean),  # By any account. `admission` is the stricter label.
    _required("site", Text, server_default=""),  # The worker's, when she made the visit.
    Column("hypoxaemia_missed", Boolean),  # SpO2 was under her pack's limit, and she did not refer.
    # From `patients/findings.py`. Null is not known, except that a null test is none.
    Column("undated", Boolean),  # `day` is then the day when it reached the hub.
    Column("age_days", Double),
    Column("sex", Text),
    Column("danger_sign", Boolean),
    Column("cough_or_difficult_breathing", Boolean),
    Column("pneumonia", Boolean),
    Column("diarrhoea", Boolean),
    Column("fever", Boolean),
    Column("malaria_test", Text),
    Column("muac_measured", Boolean),
    Column("antibiotic", Boolean),
    *(Column(f"{name}_{state}", Boolean) for name in ("medicines", *MEDICINES) for state in ("due", "given")),
    Column("revisit_due", Boolean),
    Column("revisited", Boolean),
    Column("revisit_ends_on", Date),
    Column("is_revisit", Boolean),
    Column("temp_c", Double),
    Column("pulse_bpm", Double),
    Column("breaths_per_min", Double),
    Column("chest_indrawing", Boolean),
    Column("probe", Text),  # Empty for a typed SpO2, or none.
    Column("reading_failed", Boolean),  # An attempt failed, or there is no SpO2.
    Column("medicines_in_stock", Text),  # Those that she gave. Names between spaces, or null for none.
    Column("medicines_lacking", Text),
    Index(None, "day", "started_s", "id"),
    _days_where("missed", column("hypoxaemia_missed").is_(True)),
    _days_where("lacking", column("medicines_lacking").is_not(None)),
)

# Visits as version 0.1.0 sent them. They are read only to convert that version's later messages.
revisions = Table(
    "revisions",
    metadata,
    _part_of_visit(primary_key=True),
    Column("digest", Text, primary_key=True),
    _required("child_id", Text, index=True),
    _required("received_s", BigInteger),
    _required("document", Text),
)

attempts = Table(
    "attempts",
    metadata,
    _part_of_visit(primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    _required("phone_id", Integer),
    _required("day", Date),
    _required("simulated", Boolean),
    _required("probe", Text),
    Column("firmware", Text),
    Column("failure", Text),
)

recordings = Table(
    "recordings",
    metadata,
    _part_of_visit(primary_key=True),
    Column("sha256", Text, primary_key=True),
    _required("data", LargeBinary),
)

packs = Table(
    "packs",
    metadata,
    Column("version", BigInteger, primary_key=True, autoincrement=False),
    _required("user_name", Text),
    _required("at_s", BigInteger),
    _required("note", Text),
    _required("envelope", Text),
    Column("site", Text),  # Null for the programme's own pack.
    Column("site_changes", Text),  # See `publishing/site_changes.py`.
    Index(None, "site", "version"),
)

# The cells of the technician's list, as `files/probe_list.py` checked them.
probes = Table(
    "probes",
    metadata,
    Column("serial", Text, primary_key=True),
    _required("commissioned", Text),
    _required("firmware", Text),
    _required("curve", Text),
    _required("leds_swapped", Text),
    _required("empty_red", Text),
    _required("empty_ir", Text),
    _required("finger_checked", Text),
    _required("simulated", Text),
)
