"""The published summary format. fixtures/summary.json is what commit 4350039 printed for fixtures/ratings.csv."""

import json
from pathlib import Path

import pytest

import sikia

FIXTURES = Path(__file__).with_name("fixtures")
TABLE_NAMES = ("systems", "pairs", "ranking")


@pytest.fixture
def expected():
    return json.loads((FIXTURES / "summary.json").read_text(encoding="utf-8"))


@pytest.fixture
def summary_json(cli):
    return json.loads(cli("summarise", FIXTURES / "ratings.csv", "--margin", "0.5", "--json").stdout)


def test_summarise_json_keys(summary_json):
    assert list(summary_json) == [*TABLE_NAMES, "notes", "detected_format", "analysis", "stopping"]


@pytest.mark.parametrize("table_name", TABLE_NAMES)
def test_summarise_json_table_matches_fixture(summary_json, expected, table_name):
    for row, expected_row in zip(summary_json[table_name], expected[table_name], strict=True):
        assert {column: row[column] for column in expected_row} == pytest.approx(expected_row)


@pytest.mark.parametrize("table_name", ["systems", "pairs"])
def test_summary_columns_match_fixture(expected, table_name):
    summary = sikia.summarise(FIXTURES / "ratings.csv", margin=0.5)
    expected_columns = list(expected[table_name][0])
    assert list(getattr(summary, table_name).columns)[: len(expected_columns)] == expected_columns
