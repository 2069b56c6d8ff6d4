import csv
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sikia.backends.errors import InputError
from sikia.backends.sentence_lists import Sentence, read_sentences
from sikia.backends.tabular import read_table

REQUIRED_COLUMNS = {"id": ["id"], "text": ["text"]}
CELL_STRATEGY = st.text(st.sampled_from("ab ,;\"ක'1"), min_size=1).map(str.strip).filter(bool)
# These sentences contain delimiters, quotes and column names, so they can be mistaken for a table.
TABLE_LIKE_SENTENCES = [
    "Call, text, or email us.",
    "Transcript:",
    "Text",
    "Name, text, or number?",
    '"Come," she said; and 3,000 came.',
    "Left | right",
    "It was warm.",
]


def read_sentence_texts(path):
    return [sentence.text for sentence in read_sentences(path)]


@given(
    rows=st.lists(st.tuples(CELL_STRATEGY, CELL_STRATEGY), min_size=1),
    delimiter=st.sampled_from(",;\t"),
    preamble=st.sampled_from(["", "A title\n\n"]),
)
def test_read_table_round_trips_spreadsheet_export(tmp_path, rows, delimiter, preamble):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerows([("ID", " Text"), *rows, ("", "")])
    path = tmp_path / "table.csv"
    path.write_bytes((preamble + buffer.getvalue()).encode("utf-8-sig"))
    table = read_table(path, REQUIRED_COLUMNS)
    assert list(zip(table.columns["id"], table.columns["text"], strict=True)) == rows


@given(content=st.binary(max_size=60), file_name=st.sampled_from(["table.csv", "table.xlsx", "table.txt"]))
def test_read_sentences_returns_sentences_or_names_file_in_error(tmp_path, content, file_name):
    (tmp_path / file_name).write_bytes(content)
    try:
        assert read_sentences(tmp_path / file_name)
    except InputError as error:
        assert file_name in str(error)


@given(texts=st.lists(st.sampled_from(TABLE_LIKE_SENTENCES), min_size=1))
def test_read_sentences_does_not_parse_plain_text_as_table(tmp_path, texts):
    path = tmp_path / "sentences.txt"
    path.write_text("\n".join(texts))
    assert read_sentence_texts(path) == texts


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx"])
@pytest.mark.parametrize("preceding_rows", [[], ["Text"], ["My sentences", "", "Sentence"]])
def test_read_sentences_accepts_single_column_with_optional_header(tmp_path, suffix, preceding_rows):
    texts = ["It was warm.", "Call, text, or email us.", "Transcript:", '"Come," she said; and 3,000 came.']
    column = pd.Series(preceding_rows + texts)
    path = tmp_path / f"table{suffix}"
    if suffix == ".xlsx":
        column.to_excel(path, index=False, header=False)
    else:
        column.to_csv(path, sep="," if suffix == ".csv" else "\t", index=False, header=False)
    assert read_sentence_texts(path) == texts


def test_read_sentences_accepts_unquoted_commas_in_single_column(tmp_path):
    # In a French locale the CSV delimiter is a semicolon, so a spreadsheet does not quote commas.
    texts = ["Habari, rafiki.", "Karibu, karibu, karibu.", "Ni lita 3,5."]
    path = tmp_path / "table.csv"
    path.write_text("\r\n".join(texts))
    assert read_sentence_texts(path) == texts


@pytest.mark.parametrize(
    ("file_name", "content"),
    [
        ("metadata.csv", 'a1|"Yes, two," he said.\na2|No.'),
        ("metadata.csv", 'a1|"Yes, 2," he said.|"Yes, two," he said.\na2|No.|No.'),
        ("train.txt", 'wavs/a1.wav|0|"Yes, two," he said.\r\nwavs/a2.wav|1|No.\r\n'),
        ("saved.txt", 'ID\tText\na1\t"""Yes, two,"" he said."\na2\tNo.'),
        ("saved.txt", 'A title\nid,text,speaker\na1,"""Yes, two,"" he said.",x\na2,No.,y'),
    ],
)
def test_read_sentences_preserves_ids_of_corpus_manifest_and_txt_table(tmp_path, file_name, content):
    (tmp_path / file_name).write_text(content)
    assert read_sentences(tmp_path / file_name) == [Sentence("a1", '"Yes, two," he said.'), Sentence("a2", "No.")]


def test_read_sentences_accepts_unbalanced_quote_in_tsv(tmp_path):
    path = tmp_path / "table.tsv"
    path.write_text('audio\ttext\n01.flac\t"Njoo, sasa\n02.flac\tSawa')
    assert read_sentences(path) == [Sentence("01", '"Njoo, sasa'), Sentence("02", "Sawa")]


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("id,text\n1,a, b", "row 2 has more cells"),
        ("id,text\n1,a\n1,b", "row 3: the id 1 is used twice"),
        ('id,text\n1,"a\n2,b\n3,c', "row 2 opens a quote"),
        ("id,text,Text\n1,a,b", "two columns"),
        ("id,words\n1,a", "no text column"),
        ("A title\nid;words\n1;a\n2;b", "no text column"),
        ("1, Habari.\n2, Karibu.", "no text column.*save it as .txt"),
    ],
)
def test_read_sentences_rejects_ambiguous_table(tmp_path, content, expected_message):
    path = tmp_path / "table.csv"
    path.write_text(content)
    with pytest.raises(InputError, match=expected_message):
        read_sentences(path)
