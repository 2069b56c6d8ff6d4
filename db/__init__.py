"""Database schema, queries and migrations. No other package contains SQL."""
