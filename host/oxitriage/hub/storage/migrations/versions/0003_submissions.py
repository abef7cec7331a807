"""The forms that were sent lately, so that none is acted on twice, and the list of commissioned probes."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "submissions",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("at_s", sa.BigInteger(), nullable=False),
        sa.Column("reply", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_submissions")),
    )
    op.create_index(op.f("ix_submissions_at_s"), "submissions", ["at_s"], unique=False)
    op.create_table(
        "probes",
        sa.Column("serial", sa.Text(), nullable=False),
        sa.Column("commissioned", sa.Text(), nullable=False),
        sa.Column("firmware", sa.Text(), nullable=False),
        sa.Column("curve", sa.Text(), nullable=False),
        sa.Column("leds_swapped", sa.Text(), nullable=False),
        sa.Column("empty_red", sa.Text(), nullable=False),
        sa.Column("empty_ir", sa.Text(), nullable=False),
        sa.Column("finger_checked", sa.Text(), nullable=False),
        sa.Column("simulated", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("serial", name=op.f("pk_probes")),
    )
