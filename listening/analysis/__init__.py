"""Statistics, reports and exports for listening-test ratings."""
