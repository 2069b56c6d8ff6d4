"""Readers for the tables of the public data sets."""

import csv
from pathlib import Path


def read_tsv_rows(path: Path) -> list[dict[str, str]]:
    """Read a tab-separated file with a header row and no quoting."""
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
