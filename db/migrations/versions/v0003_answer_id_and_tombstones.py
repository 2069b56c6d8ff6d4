"""Add `trials.answer_id`, `listeners.exclusion_category`, and the tombstone tables `withdrawals` and `blocked_ids`.

`answer_id` stays NULL for answers that are already stored. Existing exclusions get the category "other".
"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

EXCLUSION_CATEGORIES = "'ineligible', 'inattentive', 'technical', 'duplicate', 'test', 'other'"


def upgrade() -> None:
    op.add_column("trials", sa.Column("answer_id", sa.Text()))
    with op.batch_alter_table("listeners") as batch:
        batch.add_column(sa.Column("exclusion_category", sa.String()))
        batch.create_check_constraint(
            op.f("ck_listeners_exclusion_category"), f"exclusion_category IN ({EXCLUSION_CATEGORIES})"
        )
    op.execute("UPDATE listeners SET exclusion_category = 'other' WHERE excluded_for IS NOT NULL")
    for table in ("withdrawals", "blocked_ids"):
        op.create_table(
            table,
            sa.Column("hash", sa.Text(), nullable=False),
            sa.PrimaryKeyConstraint("hash", name=op.f(f"pk_{table}")),
        )
