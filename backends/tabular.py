"""Reading user-supplied CSV, TSV and xlsx tables, with delimiter and header detection, and writing CSV."""

import csv
import io
import math
import re
import sys
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from sikia.backends.errors import InputError

InputFile = Path | zipfile.Path
# Maps the canonical name of each column to the names that a header may use for it, in order of preference.
ColumnAliases = Mapping[str, Sequence[str]]
RowCells = Sequence[str]

MAX_FILE_BYTES = 500_000_000
MAX_ROW_COUNT = 5_000_000
MAX_HEADER_SEARCH_ROW_COUNT = 30
PREVIEW_ROW_COUNT = 4
DELIMITERS = "\t,;|"
_FORMULA_PREFIX_PATTERN = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")


@dataclass(frozen=True)
class Sheet:
    """One candidate parse of a file: a worksheet, or the text split at one delimiter."""

    rows: Iterator[RowCells]
    separator: str = ""
    """The delimiter. Empty for a worksheet."""


@dataclass(frozen=True)
class HeaderCandidate:
    """A row near the top of a sheet. While this is the latest candidate, `sheet.rows` continues from the next row."""

    cells: RowCells
    preceding_rows: list[RowCells]
    sheet: Sheet


@dataclass(frozen=True)
class Table:
    """The data rows of a file, stored by column."""

    name: str
    columns: dict[str, list[str]]
    """Keyed by canonical name for matched columns, and by the name in the header for the others."""
    row_numbers: list[int]
    """The 1-based number of each row in the file."""

    def iterate_rows(self) -> Iterator[tuple[str, dict[str, str]]]:
        """Yield each row's location for error messages ("FILE, row N") and its cells by column name."""
        for row_number, *cells in zip(self.row_numbers, *self.columns.values(), strict=True):
            yield f"{self.name}, row {row_number}", dict(zip(self.columns, cells, strict=True))


def read_text(file: InputFile) -> str:
    """Read `file` as UTF-8, with or without a byte-order mark. Raise `InputError` for any other encoding."""
    with suppress(UnicodeDecodeError):
        text = _read_bytes(file).decode("utf-8-sig")
        if "\0" not in text:
            return text
    raise InputError(f"{file.name} is not UTF-8 text. Save it as “CSV UTF-8”, or with the encoding UTF-8.")


def read_table(file: InputFile, required: ColumnAliases, optional: ColumnAliases | None = None) -> Table:
    """Read the table whose header is the first row that names every `required` column.

    Raises:
        InputError: No row names them all, or the table is malformed.
    """
    for candidate in iterate_header_candidates(file):
        if len(match_columns(candidate.cells, required)) == len(required):
            return read_table_below_header(candidate, {**required, **(optional or {})}, file.name)
    raise InputError(format_missing_columns_error(file, required))


def format_missing_columns_error(file: InputFile, required: ColumnAliases) -> str:
    """Return a message that names the `required` columns that the most likely header of `file` lacks."""
    preview_rows = read_preview_rows(file, required)
    header = [cell for cell in preview_rows[0] if cell] if preview_rows else []
    column_indices = match_columns(header, required)
    missing_columns = " and no ".join(f"{name} column" for name in required if name not in column_indices)
    if not header:
        return f"{file.name} has no {missing_columns}. The file is empty."
    return f"{file.name} has no {missing_columns or 'header row'}. Its columns are: {', '.join(header)[:200]}."


def read_preview_rows(file: InputFile, aliases: ColumnAliases) -> list[list[str]]:
    """Return the most likely header of `file`, followed by up to `PREVIEW_ROW_COUNT` rows.

    Candidates are ranked by the number of matched columns, then by the number of non-empty cells.
    """
    candidates = [candidate for candidate in iterate_header_candidates(file) if any(map(str.strip, candidate.cells))]
    if not candidates:
        return []
    scores = [
        (len(match_columns(candidate.cells, aliases)), sum(bool(cell.strip()) for cell in candidate.cells))
        for candidate in candidates
    ]
    header_index = scores.index(max(scores))
    sheet = candidates[header_index].sheet
    rows = [candidate.cells for candidate in candidates[header_index:] if candidate.sheet is sheet]
    return [[cell.strip() for cell in row] for row in rows[: 1 + PREVIEW_ROW_COUNT]]


def normalise_column_name(column_name: str) -> str:
    """Case-fold `column_name` and remove everything but letters and digits."""
    return re.sub(r"[\W_]+", "", column_name.casefold())


def match_columns(header: RowCells, aliases: ColumnAliases) -> dict[str, int]:
    """Map each canonical name in `aliases` to its index in `header`, if present. No index is assigned twice."""
    header_keys = [normalise_column_name(column_name) for column_name in header]
    column_indices: dict[str, int] = {}
    for canonical_name, accepted_names in aliases.items():
        indices = [header_keys.index(key) for key in map(normalise_column_name, accepted_names) if key in header_keys]
        if unassigned_indices := [index for index in indices if index not in column_indices.values()]:
            column_indices[canonical_name] = unassigned_indices[0]
    return column_indices


def iterate_sheets(file: InputFile) -> Iterator[Sheet]:
    """Yield each worksheet of a workbook, or one parse of a text file for each plausible delimiter."""
    if is_workbook(file):
        yield from _iterate_worksheets(file)
        return
    text = read_text(file)
    default_delimiter = "\t" if file.name.lower().endswith(".tsv") else ","
    for delimiter in DELIMITERS:
        if delimiter == default_delimiter or delimiter in text:
            lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
            if delimiter == "\t":
                yield Sheet(map(_parse_tsv_line, lines), delimiter)
            else:
                yield Sheet(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True), delimiter)


def is_workbook(file: InputFile) -> bool:
    return file.name.lower().endswith(".xlsx")


def iterate_header_candidates(file: InputFile) -> Iterator[HeaderCandidate]:
    """Yield the first `MAX_HEADER_SEARCH_ROW_COUNT` rows of each sheet of `file`."""
    for sheet in iterate_sheets(file):
        preceding_rows: list[RowCells] = []
        with suppress(csv.Error):  # With the wrong delimiter, valid quoting is a parse error.
            for cells in islice(sheet.rows, MAX_HEADER_SEARCH_ROW_COUNT):
                yield HeaderCandidate(cells, preceding_rows, sheet)
                preceding_rows = [*preceding_rows, cells]


def read_table_below_header(header_row: HeaderCandidate, aliases: ColumnAliases, table_name: str) -> Table:
    """Read the rows that follow `header_row`, skipping empty rows and repeats of the header.

    Raises:
        InputError: A row is malformed, the table exceeds `MAX_ROW_COUNT`, or a matched column is duplicated. If
            `aliases` is empty, any duplicated column is an error.
    """
    header = [column_name.strip() for column_name in header_row.cells]
    column_indices = _assign_column_indices(header, aliases, table_name)
    table = Table(table_name, {column_name: [] for column_name in column_indices}, [])
    indexed_columns = [(index, table.columns[column_name]) for column_name, index in column_indices.items()]
    column_count = len(header)
    row_number = len(header_row.preceding_rows) + 1
    try:
        for row in header_row.sheet.rows:
            row_number += 1
            cells = [cell.strip() for cell in row]
            if not any(cells) or cells == header:
                continue
            if any(cells[column_count:]):
                raise InputError(
                    f"{table_name}, row {row_number} has more cells than the header ({len(cells)} against "
                    f"{column_count}). Put quotes around text that contains commas."
                )
            if row_number > MAX_ROW_COUNT:
                raise InputError(f"{table_name} has more than {MAX_ROW_COUNT:,} rows. Split it into smaller files.")
            cells += [""] * (column_count - len(cells))
            table.row_numbers.append(row_number)
            for index, column in indexed_columns:
                # Interning saves memory: a ratings table repeats a few names up to a million times.
                column.append(sys.intern(cells[index]))
    except csv.Error:
        raise InputError(
            f"{table_name}, row {row_number + 1} opens a quote and does not close it where the cell ends."
        ) from None
    return table


def encode_csv_rows(rows: Sequence[Mapping[str, object]], columns: Iterable[str] = ()) -> bytes:
    """Serialise `rows` as CSV. `columns` defaults to all keys of `rows`, in order of first appearance."""
    column_names = list(columns) or list(dict.fromkeys(name for row in rows for name in row))
    return encode_csv_columns({name: [row.get(name) for row in rows] for name in column_names})


def encode_csv_columns(columns: Mapping[str, Iterable[object]]) -> bytes:
    """Serialise `columns` as UTF-8 CSV, with the byte-order mark that Excel needs to display Sinhala."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(columns)
    writer.writerows(zip(*(map(_format_csv_cell, cells) for cells in columns.values()), strict=True))
    return buffer.getvalue().encode("utf-8-sig")


def _format_csv_cell(value: object) -> object:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.10g}"
    if isinstance(value, str) and _FORMULA_PREFIX_PATTERN.match(value):
        return f"'{value}"  # Prevents formula injection: a spreadsheet would evaluate the unescaped cell.
    return value


def _assign_column_indices(header: list[str], aliases: ColumnAliases, table_name: str) -> dict[str, int]:
    """Extend `match_columns` with the unmatched columns, under their own names, and reject duplicates."""
    column_indices = match_columns(header, aliases)
    header_keys = [normalise_column_name(column_name) for column_name in header]
    for index in column_indices.values():
        if header_keys.count(header_keys[index]) > 1:
            raise InputError(f"{table_name} has two columns called {header[index]}. Rename or remove one.")
    matched_indices = set(column_indices.values())
    for index, column_name in enumerate(header):
        if column_name and index not in matched_indices:
            if not aliases and column_name in column_indices:
                raise InputError(f"{table_name} has two columns called {column_name}. Rename or remove one.")
            column_indices.setdefault(column_name, index)
    return column_indices


def _parse_tsv_line(line: str) -> RowCells:
    """Parse `line` with Excel's quoting rules if it satisfies them, and otherwise split it at tabs.

    Spreadsheets quote TSV cells. Most other programs do not, so a cell may start with an unbalanced quote.
    """
    if '"' in line:
        with suppress(csv.Error):
            return next(csv.reader([line], csv.excel_tab, strict=True))
    return line.rstrip("\r\n").split("\t")


def _read_bytes(file: InputFile) -> bytes:
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{file} cannot be opened: {error.strerror}.") from None
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{file.name} is larger than {MAX_FILE_BYTES // 10**6} MB. Split it into smaller files.")
    return content


def _iterate_worksheets(file: InputFile) -> Iterator[Sheet]:
    import openpyxl

    buffer = io.BytesIO(_read_bytes(file))
    try:
        if sum(member.file_size for member in zipfile.ZipFile(buffer).infolist()) > MAX_FILE_BYTES:
            raise InputError(f"{file.name} decompresses to more than {MAX_FILE_BYTES // 10**6} MB. Save it as CSV.")
        workbook = openpyxl.load_workbook(buffer, read_only=True, data_only=True)
    except zipfile.BadZipFile, KeyError, OSError, SyntaxError:
        raise InputError(f"{file.name} is not a valid Excel workbook.") from None
    for worksheet in workbook.worksheets:
        rows = worksheet.iter_rows(values_only=True)
        yield Sheet(["" if cell is None else str(cell) for cell in row] for row in rows)
