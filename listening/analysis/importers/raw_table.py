"""Intermediate representations of a ratings file: as read (`RawTable`), and one row per rating (`LongFormatTable`)."""

import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from sikia.backends.errors import InputError
from sikia.listening.analysis.importers.column_aliases import KEY_COLUMNS

MAX_SYSTEM_COUNT = 1000
MAX_HEADER_CHARACTERS_IN_ERROR = 400

# The minimum and the maximum score.
ScoreRange = tuple[float, float]


@dataclass(frozen=True)
class RawTable:
    """A table in its original layout. A `role` is a key of the tables in `column_aliases.py`, such as "listener"."""

    name: str
    """The file name, for error messages."""
    frame: pd.DataFrame
    """Indexed by the row numbers of the file."""
    column_indices: dict[str, int]
    """The index of each recognised column, by role."""

    @property
    def column_names(self) -> list[str]:
        return [str(column_name) for column_name in self.frame.columns]

    def has_columns(self, *roles: str) -> bool:
        return all(role in self.column_indices for role in roles)

    def get_column(self, role: str) -> pd.Series:
        return self.frame.iloc[:, self.column_indices[role]]

    def get_column_name(self, role: str) -> str:
        return self.column_names[self.column_indices[role]]

    def get_labels(self, role: str) -> pd.Categorical:
        return to_labels(self.get_column(role))

    def list_columns(self, excluded_roles: Iterable[str] = ()) -> list[pd.Series]:
        excluded_indices = {self.column_indices.get(role) for role in excluded_roles}
        return [column for index, (_, column) in enumerate(self.frame.items()) if index not in excluded_indices]

    def validate_columns(self, *roles: str) -> None:
        """Raise `InputError` for the first of `roles` that has no column."""
        for role in roles:
            if role not in self.column_indices:
                raise self.build_missing_column_error(role)

    def build_missing_column_error(self, missing_column: str) -> InputError:
        header = ", ".join(self.column_names)[:MAX_HEADER_CHARACTERS_IN_ERROR]
        return InputError(f"{self.name} has no {missing_column} column. Its columns are: {header}.")


@dataclass(frozen=True)
class LongFormatTable:
    """One row per rating, with validated labels and unparsed scores."""

    name: str
    labels: Mapping[str, pd.Categorical]
    """The key columns and any optional columns, by role."""
    score_columns: list[pd.Series]
    """Each is named after its question, and indexed by the row numbers of the file."""
    format_description: str
    """The detected layout, for the user to verify."""
    warnings: list[str] = field(default_factory=list)
    score_range: ScoreRange | None = None
    """Set if the file format defines one."""

    def __post_init__(self) -> None:
        for role in KEY_COLUMNS:
            self._validate_labels(role)
        if "question" in self.labels and not (self.labels["question"] == "").any():
            self._validate_labels("question")
        system_count = len(self.labels["system"].categories) - 1  # `to_labels` always adds the empty label.
        if system_count > MAX_SYSTEM_COUNT:
            raise InputError(
                f"{self.name} has {system_count} systems, and the maximum is {MAX_SYSTEM_COUNT}. "
                "Check that the correct system column is selected."
            )

    def _validate_labels(self, role: str) -> None:
        """Raise `InputError` for an empty label, or for two labels that appear to be spellings of the same one."""
        labels = self.labels[role]
        if (labels == "").any():
            raise InputError(f"{self._locate_label(role, '')}: the {role} is empty.")
        if role == "listener":
            return  # Crowdsourcing platforms issue distinct ids that differ only in case.
        first_label_by_key: dict[str, str] = {}
        for label in labels.categories.tolist():
            key = label.casefold() if role == "utterance" else label.casefold().removesuffix(".")
            first_label = first_label_by_key.setdefault(key, label)
            if first_label != label:
                raise InputError(
                    f"{self._locate_label(role, label)}: the {role} {label!r} differs from {first_label!r} only in "
                    "case or a final dot. Use one spelling if they are the same, and otherwise rename one."
                )

    def _locate_label(self, role: str, label: str) -> str:
        """Format the file name and the number of the first row that has `label`."""
        row_number = self.score_columns[0].index[(self.labels[role] == label).argmax()]
        return f"{self.name}, row {row_number}"


def to_labels(column: pd.Series | np.ndarray | list[str]) -> pd.Categorical:
    """Convert cells to NFKC strings with collapsed whitespace. A missing value becomes the empty label."""
    # Only the unique values are normalised, since a few labels repeat over up to millions of rows.
    raw_codes, raw_values = pd.factorize(np.asarray(column, object if isinstance(column, list) else None))
    normalised_values = [" ".join(unicodedata.normalize("NFKC", str(value)).split()) for value in raw_values]
    normalised_values.append("")  # `factorize` gives a missing value the code -1.
    merged_codes, categories = pd.factorize(np.array(normalised_values, object))
    return pd.Categorical.from_codes(merged_codes[raw_codes], categories)


def format_column_names(columns: Iterable[pd.Series]) -> str:
    return ", ".join(f"“{column.name}”" for column in columns)
