"""Alembic environment. Runs the migrations on the connection that `upgrade_schema` passes, in its transaction."""

from alembic import context

from sikia.db.schema import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata, render_as_batch=True)
context.run_migrations()
