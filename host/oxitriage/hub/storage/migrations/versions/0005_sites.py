"""Sites, with their packs and logins. Spellings that differ only in case or accents become one site."""

import sqlalchemy as sa
from alembic import op

from oxitriage.hub.names import folded

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    sites = op.create_table(
        "sites",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sites")),
        sa.UniqueConstraint("key", name=op.f("uq_sites_key")),
    )
    op.create_table(
        "postings",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("phone_id", sa.Integer(), nullable=False),
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("until_s", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["phone_id"], ["phones.id"], name=op.f("fk_postings_phone_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_postings")),
    )
    op.add_column("users", sa.Column("site_ids", sa.Text()))
    op.add_column("packs", sa.Column("site", sa.Text()))
    op.add_column("packs", sa.Column("site_changes", sa.Text()))
    op.create_index(op.f("ix_packs_site_version"), "packs", ["site", "version"])
    op.add_column("visits", sa.Column("site", sa.Text(), nullable=False, server_default=""))
    for name, kind in (
        ("fact_id", sa.Text()),
        ("urgency", sa.Text()),
        ("referral", sa.Text()),
        ("arrival_days", sa.Integer()),
        ("reply_to_do", sa.Boolean()),
        ("admitted", sa.Boolean()),
        ("hypoxaemia_missed", sa.Boolean()),
    ):
        op.add_column("visits", sa.Column(name, kind))
    for key in ("telephone_key", "home_key"):
        op.create_index(op.f(f"ix_children_{key}_is_distinct"), "children", [key, "is_distinct"])
    _fill_sites(op.get_bind(), sites)
    _add_findings()


def _add_findings() -> None:
    medicines = "medicines", "amoxicillin", "artemether_lumefantrine", "rectal_artesunate", "ors", "zinc"
    for name in (
        *("undated", "danger_sign", "cough_or_difficult_breathing", "pneumonia", "diarrhoea", "fever"),
        *("muac_measured", "antibiotic", "revisit_due", "revisited"),
        *(f"{medicine}_{state}" for medicine in medicines for state in ("due", "given")),
    ):
        op.add_column("visits", sa.Column(name, sa.Boolean()))
    op.add_column("visits", sa.Column("age_days", sa.Double()))
    op.add_column("visits", sa.Column("sex", sa.Text()))
    op.add_column("visits", sa.Column("malaria_test", sa.Text()))
    op.add_column("visits", sa.Column("revisit_ends_on", sa.Date()))
    for kind, names in (
        (sa.Boolean, ("is_revisit", "chest_indrawing", "reading_failed")),
        (sa.Double, ("temp_c", "pulse_bpm", "breaths_per_min")),
        (sa.Text, ("probe", "medicines_in_stock", "medicines_lacking")),
    ):
        for name in names:
            op.add_column("visits", sa.Column(name, kind))
    for name, condition in (
        ("missed", sa.column("hypoxaemia_missed").is_(True)),
        ("lacking", sa.column("medicines_lacking").is_not(None)),
    ):
        op.create_index(
            f"ix_visits_{name}", "visits", ["day"], sqlite_where=condition, postgresql_where=condition
        )


def _fill_sites(connection: sa.Connection, sites: sa.Table) -> None:
    """The first worker's spelling stands."""
    names: dict[str, str] = {}
    for phone in connection.execute(
        sa.text("SELECT id, site FROM phones WHERE site <> '' ORDER BY id")
    ).all():
        name = names.setdefault(folded(phone.site), phone.site)
        connection.execute(
            sa.text("UPDATE phones SET site = :name WHERE id = :id"), {"name": name, "id": phone.id}
        )
    for key, name in names.items():
        connection.execute(sites.insert(), {"name": name, "key": key})
    op.execute("UPDATE visits SET site = (SELECT site FROM phones WHERE phones.id = visits.phone_id)")
