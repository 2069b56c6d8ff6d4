"""Speech in, speech out. Knows nothing of studies or the database."""
