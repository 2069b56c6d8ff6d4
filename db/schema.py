"""Table definitions. `records.py` documents the values. A change here needs a migration in `migrations/versions`.

Users query these tables directly, so table and column names are public. Timestamps are Unix times in seconds.
"""

from enum import StrEnum

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    Enum,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    false,
)
from sqlalchemy.dialects.postgresql import JSONB

from sikia.db.records import ExclusionCategory, LinkKind, RejectionReason, StudyState, TrialRole

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ck": "ck_%(table_name)s_%(constraint_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
    }
)

# PostgreSQL can GROUP BY a JSONB column, but not a JSON column.
_GROUPABLE_JSON = JSON(none_as_null=True).with_variant(JSONB(none_as_null=True), "postgresql")


def _define_foreign_key(name: str, parent_table: str, *, primary_key: bool = False, index: bool = False) -> Column[int]:
    """Define a column that references `parent_table.id`, with ON DELETE CASCADE."""
    foreign_key = ForeignKey(f"{parent_table}.id", ondelete="CASCADE")
    return Column(name, foreign_key, nullable=False, primary_key=primary_key, index=index)


def _define_enum_column(name: str, enum_class: type[StrEnum], *, nullable: bool = False) -> Column[str]:
    """Define a text column with a CHECK constraint on the values of `enum_class`."""
    values = [member.value for member in enum_class]
    column_type = Enum(
        enum_class, name=name, native_enum=False, create_constraint=True, length=None, values_callable=lambda _: values
    )
    return Column(name, column_type, nullable=nullable)


studies = Table(
    "studies",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    _define_enum_column("state", StudyState),
    Column("settings", Text, nullable=False),  # JSON of listening.studies.settings.StudySettings
    Column("contents", Text, nullable=False),  # JSON of listening.studies.model.StimulusManifest
    Column("created_at", Double, nullable=False),
    Column("published_at", Double),
)

links = Table(
    "links",
    metadata,
    Column("code", Text, primary_key=True),
    _define_foreign_key("study_id", "studies", index=True),
    _define_enum_column("kind", LinkKind),
    Column("label", Text, nullable=False),
)

clips = Table(
    "clips",
    metadata,
    _define_foreign_key("study_id", "studies", primary_key=True),
    Column("system", Text, primary_key=True),
    Column("utterance", Text, primary_key=True),
    Column("record", JSON, nullable=False),  # Stimulus.metadata
    Column("flac", LargeBinary, nullable=False),
)

listeners = Table(
    "listeners",
    metadata,
    Column("id", Integer, primary_key=True),
    _define_foreign_key("study_id", "studies"),
    Column("name", Text, nullable=False),
    Column("token", Text, nullable=False, unique=True),
    Column("external_id", Text),
    Column("preview", Boolean, nullable=False),
    Column("language", Text, nullable=False),
    Column("about", JSON, nullable=False),
    Column("joined_at", Double, nullable=False),
    Column("seen_at", Double, nullable=False),
    Column("answered", Integer, nullable=False),  # Listener.answered_count
    Column("total", Integer, nullable=False),  # Listener.trial_count
    _define_enum_column("refusal", RejectionReason, nullable=True),
    Column("excluded_for", Text),  # Listener.exclusion_reason
    _define_enum_column("exclusion_category", ExclusionCategory, nullable=True),
    UniqueConstraint("study_id", "external_id"),
)

trials = Table(
    "trials",
    metadata,
    _define_foreign_key("listener_id", "listeners", primary_key=True),
    Column("position", Integer, primary_key=True),  # Zero-based
    _define_enum_column("role", TrialRole),
    # NULL in the volume step and the headphone check.
    Column("utterance", Text),
    Column("systems", _GROUPABLE_JSON),  # A list, in presentation order
    # Set only in the headphone check.
    Column("correct_burst", Integer),
    Column("chosen_burst", Integer),
    Column("is_retry", Boolean, nullable=False, server_default=false()),
    # NULL until the trial is answered.
    Column("answered_at", Double),
    Column("unplayable", Boolean),
    Column("comment", Text),
    Column("plays", Integer),
    Column("seconds", Double),  # TrialResult.response_time_s
    Column("answer_id", Text),
)

ratings = Table(
    "ratings",
    metadata,
    _define_foreign_key("listener_id", "listeners", primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("question", Text, primary_key=True),
    Column("system", Text, primary_key=True),
    Column("against", Text),
    Column("score", Double, nullable=False),
    Column("text", Text),
)

# The tombstone tables have no foreign key, so that their rows outlive a deleted study and apply when it is restored.
# `tombstones.py` defines the hashes.
withdrawals = Table("withdrawals", metadata, Column("hash", Text, primary_key=True))
blocked_ids = Table("blocked_ids", metadata, Column("hash", Text, primary_key=True))
TOMBSTONE_TABLES = (withdrawals, blocked_ids)
