"""Parsing of sentence lists: plain lines, a table with a header, or a speech corpus's `id|text` metadata file."""

import csv
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sikia.backends.audio_files import normalise_file_name, strip_audio_suffix
from sikia.backends.errors import InputError
from sikia.backends.tabular import (
    HeaderCandidate,
    InputFile,
    RowCells,
    format_missing_columns_error,
    is_workbook,
    iterate_header_candidates,
    iterate_sheets,
    match_columns,
    read_table_below_header,
    read_text,
)

TEXT_COLUMN_ALIASES = {"text": ("text", "sentence", "transcript", "raw text")}
COLUMN_ALIASES = TEXT_COLUMN_ALIASES | {
    "id": ("id", "utterance", "utterance id", "sentence id", "ref", "file", "file name", "audio", "name"),
    "category": ("category", "type", "group"),
    "chapter": ("chapter",),
    "ipa": ("ipa", "ipa text"),
}
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")

# "No." is excluded because it is a common column name.
_SENTENCE_END = re.compile(r"(?<!\bNo)[.?!]\W*$", re.IGNORECASE)

# A location for error messages, and the row's cells by the keys of `COLUMN_ALIASES`.
_LocatedRow = tuple[str, Mapping[str, str]]


@dataclass(frozen=True)
class Sentence:
    """One entry of a sentence list or a script."""

    id: str
    text: str
    category: str = ""
    ipa: str = ""
    chapter: str = ""


def read_sentences(file: InputFile) -> list[Sentence]:
    """Read a sentence list in any supported format. Without an id column, ids are numbered from 1.

    An audio suffix is removed from each id. Raise `InputError` for an empty list, an empty id or text, or two ids
    that would name the same file.
    """
    sentences_by_key: dict[str, Sentence] = {}
    for sentence_number, (location, row) in enumerate(_read_rows(file), 1):
        sentence = Sentence(
            id=strip_audio_suffix(row.get("id", str(sentence_number))),
            text=row["text"],
            category=row.get("category", ""),
            ipa=row.get("ipa", ""),
            chapter=row.get("chapter", ""),
        )
        if not sentence.id:
            raise InputError(f"{location}: the id is empty.")
        if not (sentence.text or sentence.ipa):
            raise InputError(f"{location}: the text is empty.")
        key = normalise_file_name(sentence.id)
        if key in sentences_by_key:
            raise InputError(f"{location}: the id {sentence.id} is used twice.")
        sentences_by_key[key] = sentence
    if not sentences_by_key:
        raise InputError(f"{file.name} holds no sentences.")
    return list(sentences_by_key.values())


def _read_rows(file: InputFile) -> Iterable[_LocatedRow]:
    """Try each format in turn: a table with a header, corpus metadata, then one sentence per row."""
    has_table_suffix = file.name.lower().endswith(TABLE_SUFFIXES)
    for candidate in iterate_header_candidates(file):
        if _is_header(candidate, has_table_suffix):
            return read_table_below_header(candidate, COLUMN_ALIASES, file.name).iterate_rows()
    if not is_workbook(file) and (corpus_rows := _read_corpus_metadata(file)):
        return corpus_rows
    texts = _read_headerless_column(file) if has_table_suffix else read_text(file).splitlines()
    return [(file.name, {"text": text.strip()}) for text in texts if text.strip()]


def _is_header(candidate: HeaderCandidate, has_table_suffix: bool) -> bool:
    """Distinguish a header from prose that contains a column name, such as "Call, text, or email us."."""
    matched_columns = match_columns(candidate.cells, COLUMN_ALIASES)
    if "text" not in matched_columns or _has_sentence_end(candidate.cells):
        return False
    has_several_cells = len(_drop_blank_cells(candidate.cells)) > 1
    if len(matched_columns) > 1 or (has_several_cells and candidate.sheet.separator in ("\t", "|")):
        return True
    return has_table_suffix and (has_several_cells or not any(map(_has_sentence_end, candidate.preceding_rows)))


def _read_corpus_metadata(file: InputFile) -> list[_LocatedRow]:
    """Parse the `id|text` format of LJSpeech. Return no rows unless every line has that format.

    Some corpora add a speaker field or a normalised transcript. The field with the most characters is selected.
    """
    rows = [line.strip().split("|") for line in read_text(file).splitlines() if line.strip()]
    field_count = len(rows[0]) if rows else 0
    # In prose, a space precedes a vertical bar.
    if field_count < 2 or not all(len(row) == field_count and re.search(r"\S$", row[0]) for row in rows):
        return []
    text_index = max(range(1, field_count), key=lambda index: sum(len(row[index]) for row in rows))
    located_rows: list[_LocatedRow] = []
    for row_number, row in enumerate(rows, 1):
        base_name = re.split(r"[/\\]", row[0])[-1]
        located_rows.append((f"{file.name}, row {row_number}", {"id": base_name, "text": row[text_index].strip()}))
    return located_rows


def _read_headerless_column(file: InputFile) -> list[str]:
    """Read a single-column table. Raise `InputError` for several columns, since any of them could be the text."""
    texts: list[str] = []
    for sheet in iterate_sheets(file):
        try:
            rows = [cells for row in sheet.rows if (cells := _drop_blank_cells(row))]
        except csv.Error:
            continue
        if all(len(row) == 1 for row in rows):
            texts = texts or [row[0] for row in rows]
        elif sheet.separator in ("", "\t") or _is_column_delimiter(file, rows, sheet.separator):
            missing_column_message = format_missing_columns_error(file, TEXT_COLUMN_ALIASES)
            raise InputError(f"{missing_column_message} If each line is one sentence, save it as .txt.")
    if texts or is_workbook(file):
        return texts
    return read_text(file).splitlines()  # The file's commas and quotes are punctuation, and not CSV syntax.


def _is_column_delimiter(file: InputFile, rows: list[list[str]], separator: str) -> bool:
    """Return whether `separator` delimits columns, and is not punctuation.

    Punctuation is followed by a space or surrounded by digits, and its count varies between sentences.
    """
    escaped_separator = re.escape(separator)
    unspaced_separator = re.compile(rf"\D{escaped_separator}\S|{escaped_separator}[^\s\d]")
    unspaced_line_count = sum(bool(unspaced_separator.search(line)) for line in read_text(file).splitlines())
    has_constant_width = len(rows) > 1 and len({len(row) for row in rows}) == 1
    return unspaced_line_count > len(rows) / 2 or has_constant_width


def _drop_blank_cells(cells: RowCells) -> list[str]:
    return [cell for cell in cells if cell.strip()]


def _has_sentence_end(cells: RowCells) -> bool:
    return bool(_SENTENCE_END.search(" ".join(cells)))
