"""Application factory, middleware and shared server state."""
