"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    """Create the tables."""
    op.create_table(
        "blobs",
        sa.Column("checksum", sa.String(length=64), nullable=False),
        sa.Column("piece", sa.Integer(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("checksum", "piece", name="pk_blobs"),
    )
    op.create_table(
        "inputs",
        sa.Column("id", _ID, nullable=False),
        sa.Column("key", sa.String(length=32), nullable=False),
        sa.Column("asset", sa.Text(), nullable=False),
        sa.Column("checksum", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("name_key", sa.String(length=32), nullable=False),
        sa.Column("about_key", sa.String(length=32), nullable=False),
        sa.Column("recipe_key", sa.String(length=32), nullable=False),
        sa.Column("method", sa.Text(), nullable=False),
        sa.Column("method_version", sa.Integer(), nullable=False),
        sa.Column("model", sa.String(length=64), nullable=True),
        sa.Column("options", sa.JSON(), nullable=False),
        sa.Column("files", sa.JSON(), nullable=False),
        sa.Column("stored", sa.DateTime, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_inputs"),
        sa.UniqueConstraint("key", name="uq_inputs_key"),
    )
    op.create_index("ix_inputs_checksum", "inputs", ["checksum"])
    op.create_index("ix_inputs_name_key", "inputs", ["name_key", "about_key", "id"])
    op.create_table(
        "rules",
        sa.Column("asset", sa.Text(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("asset", name="pk_rules"),
    )
    op.create_table(
        "units",
        sa.Column("id", _ID, nullable=False),
        sa.Column("key", sa.String(length=32), nullable=False),
        sa.Column("asset", sa.Text(), nullable=False),
        sa.Column("site", sa.Text, nullable=True),
        sa.Column("name", sa.Text, nullable=True),
        sa.Column("simulated", sa.Boolean(), nullable=False),
        sa.Column("announced_level", sa.SmallInteger(), nullable=False),
        sa.Column("n_announced", sa.Integer(), nullable=False),
        sa.Column("level", sa.SmallInteger(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("silent_from", sa.DateTime, nullable=True),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("n_hits", sa.Integer(), nullable=False),
        sa.Column("n_recent", sa.Integer(), nullable=False),
        sa.Column("n_findings", sa.Integer(), nullable=False),
        sa.Column("trend", sa.Double(), nullable=True),
        sa.Column("last_time", sa.DateTime, nullable=True),
        sa.Column("finding_id", _ID, nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_units"),
        sa.UniqueConstraint("key", name="uq_units_key"),
    )
    op.create_table(
        "watched",
        sa.Column("key", sa.String(length=32), nullable=False),
        sa.Column("stamp", sa.String(length=32), nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_watched"),
    )
    op.create_table(
        "findings",
        sa.Column("id", _ID, nullable=False),
        sa.Column("key", sa.String(length=32), nullable=False),
        sa.Column("input_id", _ID, nullable=False),
        sa.Column("unit_id", _ID, nullable=True),
        sa.Column("current", sa.Boolean(), nullable=False),
        sa.Column("simulated", sa.Boolean(), nullable=False),
        sa.Column("named", sa.Boolean(), nullable=False),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("until", sa.DateTime, nullable=True),
        sa.Column("stored", sa.DateTime, nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("label", sa.Text, nullable=True),
        sa.Column("severity", sa.Double(), nullable=True),
        sa.Column("remaining", sa.Double(), nullable=True),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("item", sa.Text, nullable=True),
        sa.Column("side", sa.Text, nullable=True),
        sa.Column("record_key", sa.String(length=32), nullable=False),
        sa.Column("evidence", sa.String(length=64), nullable=True),
        sa.Column("record", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["input_id"], ["inputs.id"], name="fk_findings_input_id"),
        sa.ForeignKeyConstraint(["unit_id"], ["units.id"], name="fk_findings_unit_id"),
        sa.PrimaryKeyConstraint("id", name="pk_findings"),
        sa.UniqueConstraint("key", name="uq_findings_key"),
    )
    op.create_index("ix_findings_evidence", "findings", ["evidence"])
    op.create_index("ix_findings_input_id", "findings", ["input_id"])
    op.create_index("ix_findings_named", "findings", ["named", "simulated", "time", "id"])
    op.create_index("ix_findings_simulated", "findings", ["simulated", "time", "id"])
    op.create_index("ix_findings_unit_id", "findings", ["unit_id", "time", "id"])
    op.create_index("ix_findings_verdict", "findings", ["verdict", "simulated", "time", "id"])
    op.create_table(
        "replacements",
        sa.Column("id", _ID, nullable=False),
        sa.Column("unit_id", _ID, nullable=False),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("retired", sa.Boolean(), nullable=False),
        sa.Column("note", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(["unit_id"], ["units.id"], name="fk_replacements_unit_id"),
        sa.PrimaryKeyConstraint("id", name="pk_replacements"),
    )
    op.create_index("ix_replacements_unit_id", "replacements", ["unit_id"])
    op.create_table(
        "reviews",
        sa.Column("finding_id", _ID, nullable=False),
        sa.Column("input_id", _ID, nullable=False),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("fault", sa.Boolean(), nullable=False),
        sa.Column("label", sa.Text, nullable=False),
        sa.Column("note", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(["finding_id"], ["findings.id"], name="fk_reviews_finding_id"),
        sa.ForeignKeyConstraint(["input_id"], ["inputs.id"], name="fk_reviews_input_id"),
        sa.PrimaryKeyConstraint("finding_id", name="pk_reviews"),
    )
    op.create_table(
        "superseded",
        sa.Column("id", _ID, nullable=False),
        sa.Column("finding_id", _ID, nullable=False),
        sa.Column("input_id", _ID, nullable=False),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("label", sa.Text, nullable=True),
        sa.Column("severity", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["finding_id"], ["findings.id"], name="fk_superseded_finding_id"),
        sa.ForeignKeyConstraint(["input_id"], ["inputs.id"], name="fk_superseded_input_id"),
        sa.PrimaryKeyConstraint("id", name="pk_superseded"),
    )
    op.create_index("ix_superseded_finding_id", "superseded", ["finding_id"])
