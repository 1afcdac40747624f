"""The tables as they are today. Every change needs a step in ``migrations/versions``."""

import hashlib
import json
from datetime import UTC, datetime

import sqlalchemy as sa

REVISION = "0001"
VERSION_TABLE = "lineside_version"


class Moment(sa.TypeDecorator[datetime]):
    """A time in UTC, whatever the database's own zone."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Words(sa.TypeDecorator[str]):
    """Users' text, without what databases refuse: NUL, and the stray bytes of a file's name."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd").encode(errors="replace").decode()


def key_of(*parts: object) -> str:
    """A short, fixed key for values of any length. Stored keys rest on it: it may never change."""
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_KEY = sa.String(32)
_SHA256 = sa.String(64)

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
    }
)

# A physical item, or with no name a lone fault. From `level` on, the columns follow from its
# findings and the rules, and are kept here so that the work list reads no finding.
units = sa.Table(
    "units",
    metadata,
    sa.Column("id", _ID, primary_key=True),
    sa.Column("key", _KEY, nullable=False, unique=True),
    sa.Column("asset", sa.Text, nullable=False),
    sa.Column("site", Words),
    sa.Column("name", Words),
    sa.Column("simulated", sa.Boolean, nullable=False),
    sa.Column("announced_level", sa.SmallInteger, nullable=False, default=0),
    sa.Column("n_announced", sa.Integer, nullable=False, default=0),
    sa.Column("level", sa.SmallInteger, nullable=False, default=0),
    sa.Column("score", sa.Double, nullable=False, default=0),
    sa.Column("silent_from", Moment),
    sa.Column("reason", sa.Text, nullable=False, default="no_findings"),
    sa.Column("n_hits", sa.Integer, nullable=False, default=0),
    sa.Column("n_recent", sa.Integer, nullable=False, default=0),
    sa.Column("n_findings", sa.Integer, nullable=False, default=0),
    sa.Column("trend", sa.Double),
    sa.Column("last_time", Moment),
    sa.Column("finding_id", _ID),
)

# One content, described in one way, and judged by one method, model and set of options.
inputs = sa.Table(
    "inputs",
    metadata,
    sa.Column("id", _ID, primary_key=True),
    sa.Column("key", _KEY, nullable=False, unique=True),
    sa.Column("asset", sa.Text, nullable=False),
    sa.Column("checksum", sa.Text, nullable=False, index=True),
    sa.Column("size", sa.BigInteger, nullable=False),
    sa.Column("name_key", _KEY, nullable=False),
    sa.Column("about_key", _KEY, nullable=False),
    sa.Column("recipe_key", _KEY, nullable=False),
    sa.Column("method", sa.Text, nullable=False),
    sa.Column("method_version", sa.Integer, nullable=False),
    sa.Column("model", _SHA256),
    sa.Column("options", sa.JSON, nullable=False),
    sa.Column("files", sa.JSON, nullable=False),
    sa.Column("stored", Moment, nullable=False),
    sa.Index(None, "name_key", "about_key", "id"),
)

findings = sa.Table(
    "findings",
    metadata,
    sa.Column("id", _ID, primary_key=True),
    sa.Column("key", _KEY, nullable=False, unique=True),
    sa.Column("input_id", _ID, sa.ForeignKey("inputs.id"), nullable=False, index=True),
    sa.Column("unit_id", _ID, sa.ForeignKey("units.id")),
    sa.Column("current", sa.Boolean, nullable=False),
    sa.Column("simulated", sa.Boolean, nullable=False),
    sa.Column("named", sa.Boolean, nullable=False),
    sa.Column("time", Moment, nullable=False),
    sa.Column("until", Moment),
    sa.Column("stored", Moment, nullable=False),
    sa.Column("verdict", sa.Text, nullable=False),
    sa.Column("label", Words),
    sa.Column("severity", sa.Double),
    sa.Column("remaining", sa.Double),
    sa.Column("source", Words, nullable=False),
    sa.Column("item", Words),
    sa.Column("side", Words),
    sa.Column("record_key", _KEY, nullable=False),
    sa.Column("evidence", _SHA256, index=True),
    sa.Column("record", sa.LargeBinary, nullable=False),
    sa.Index(None, "unit_id", "time", "id"),
    sa.Index(None, "simulated", "time", "id"),
    sa.Index(None, "verdict", "simulated", "time", "id"),
    sa.Index(None, "named", "simulated", "time", "id"),
)

# What a finding said before another model, other options or more data changed it.
superseded = sa.Table(
    "superseded",
    metadata,
    sa.Column("id", _ID, primary_key=True),
    sa.Column("finding_id", _ID, sa.ForeignKey("findings.id"), nullable=False, index=True),
    sa.Column("input_id", _ID, sa.ForeignKey("inputs.id"), nullable=False),
    sa.Column("time", Moment, nullable=False),
    sa.Column("verdict", sa.Text, nullable=False),
    sa.Column("label", Words),
    sa.Column("severity", sa.Double),
)

# What a person found, and the input as it then was: a copy of its files is kept.
reviews = sa.Table(
    "reviews",
    metadata,
    sa.Column("finding_id", _ID, sa.ForeignKey("findings.id"), primary_key=True),
    sa.Column("input_id", _ID, sa.ForeignKey("inputs.id"), nullable=False),
    sa.Column("time", Moment, nullable=False),
    sa.Column("fault", sa.Boolean, nullable=False),
    sa.Column("label", Words, nullable=False),
    sa.Column("note", Words, nullable=False),
)

replacements = sa.Table(
    "replacements",
    metadata,
    sa.Column("id", _ID, primary_key=True),
    sa.Column("unit_id", _ID, sa.ForeignKey("units.id"), nullable=False, index=True),
    sa.Column("time", Moment, nullable=False),
    sa.Column("retired", sa.Boolean, nullable=False),
    sa.Column("note", Words, nullable=False),
)

# Plots, sounds and kept files, in pieces, under the SHA-256 of the whole.
blobs = sa.Table(
    "blobs",
    metadata,
    sa.Column("checksum", _SHA256, primary_key=True),
    sa.Column("piece", sa.Integer, primary_key=True),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

# The rules that differ from the defaults. The asset "" stands for all.
rules = sa.Table(
    "rules",
    metadata,
    sa.Column("asset", sa.Text, primary_key=True),
    sa.Column("settings", sa.JSON, nullable=False),
)

# How each watched file stood when it was last taken in.
watched = sa.Table(
    "watched",
    metadata,
    sa.Column("key", _KEY, primary_key=True),
    sa.Column("stamp", _KEY, nullable=False),
)
