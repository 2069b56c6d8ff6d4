"""Migrate format 0001, which Sikia 0.1.0 wrote, to typed trial columns.

Format 0001 stored `trials.systems` as newline-separated text. In a headphone round, that column held the correct burst,
and the chosen burst was stored as a rating. This migration converts `systems` to a JSON list, moves the bursts to their
own columns, and adds CHECK constraints on the enum columns. It also adds `trials.is_retry`, `listeners.refusal`,
`listeners.excluded_for` and `studies.published_at`.
"""

import time

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0002"
down_revision = "0001"

SYSTEMS_TYPE = sa.JSON(none_as_null=True).with_variant(JSONB(none_as_null=True), "postgresql")
ENUM_VALUES = {
    ("studies", "state"): "'draft', 'open', 'closed', 'published'",
    ("links", "kind"): "'shared', 'personal', 'preview'",
    ("trials", "role"): "'test', 'practice', 'attention', 'repeat', 'volume', 'headphone example', 'headphones'",
    ("listeners", "refusal"): "'not_qualified', 'no_headphones', 'not_played'",
}
JOIN_CONDITION = "ratings.listener_id = trials.listener_id AND ratings.position = trials.position"


def upgrade() -> None:
    with op.batch_alter_table("trials") as batch:
        batch.alter_column("utterance", nullable=True)
        batch.alter_column("systems", new_column_name="joined_systems")
    op.add_column("trials", sa.Column("systems", SYSTEMS_TYPE))
    op.add_column("trials", sa.Column("correct_burst", sa.Integer()))
    op.add_column("trials", sa.Column("chosen_burst", sa.Integer()))
    op.add_column("trials", sa.Column("is_retry", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("listeners", sa.Column("refusal", sa.String()))
    op.add_column("listeners", sa.Column("excluded_for", sa.Text()))
    op.add_column("studies", sa.Column("published_at", sa.Double()))
    op.execute(f"UPDATE studies SET published_at = {time.time()} WHERE state = 'published'")
    _move_headphone_answers()
    op.execute("UPDATE trials SET utterance = NULL WHERE role IN ('volume', 'headphones')")
    _split_systems()
    with op.batch_alter_table("trials") as batch:
        batch.drop_column("joined_systems")

    # Format 0001 accepted any text as a state, and treated an unknown state as closed to listeners.
    op.execute(f"UPDATE studies SET state = 'closed' WHERE state NOT IN ({ENUM_VALUES['studies', 'state']})")
    for (table, column), values in ENUM_VALUES.items():
        with op.batch_alter_table(table) as batch:
            batch.alter_column(column, type_=sa.String())
            batch.create_check_constraint(op.f(f"ck_{table}_{column}"), f"{column} IN ({values})")


def _move_headphone_answers() -> None:
    op.execute(
        "UPDATE trials SET correct_burst = CAST(joined_systems AS INTEGER), "
        f"chosen_burst = (SELECT CAST(score AS INTEGER) FROM ratings WHERE {JOIN_CONDITION}) "
        "WHERE role = 'headphones'"
    )
    op.execute(
        f"DELETE FROM ratings WHERE EXISTS (SELECT 1 FROM trials WHERE {JOIN_CONDITION} AND role = 'headphones')"
    )


def _split_systems() -> None:
    connection = op.get_bind()
    rows = connection.execute(
        sa.text("SELECT listener_id, position, joined_systems FROM trials WHERE utterance IS NOT NULL")
    )
    update = sa.text("UPDATE trials SET systems = :systems WHERE listener_id = :listener AND position = :position")
    parameters = [
        {"listener": listener_id, "position": position, "systems": joined_systems.split("\n")}
        for listener_id, position, joined_systems in rows
    ]
    if parameters:
        connection.execute(update.bindparams(sa.bindparam("systems", type_=SYSTEMS_TYPE)), parameters)
