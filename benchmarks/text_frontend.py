"""Measure the accuracy and speed of normalisation and G2P, against espeak-ng, which must be on PATH.

    python -m benchmarks.text_frontend DATA_DIRECTORY [development] ["held out"]

Naming a split prints its normalisation errors.
"""

import re
import subprocess
import sys
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

import sikia
from benchmarks.helpers.timing import get_data_directory, measure_median_times
from sikia.backends.text.cleaners import clean_text
from sikia.backends.text.english.arpabet import strip_all_stress
from sikia.backends.text.english.g2p import predict_pronunciation
from sikia.backends.text.sinhala.data import MONTHS
from sikia.backends.text.sinhala.g2p import phonemise_sinhala_word, to_g2p_symbols
from sikia.backends.text.types import PhonemisedText
from training.datasets import read_tsv_rows
from training.g2p import TEST_FOLD, get_fold, load_english_lexicon, read_sinhala_lexicon
from training.transliteration import SINHALA_CORPORA

CORPORA_BY_LANG = {"si": SINHALA_CORPORA, "sw": ("sw_news_ntrex", "swc_tico19", "sw_bible_neno")}
SEMIOTIC_CLASSES = ("cardinal", "decimal", "date", "time")
ERA_ABBREVIATIONS = {"AD": "ක්‍රි.ව. ", "BE": "බු.ව. ", "BC": "ක්‍රි.පූ. "}
# A human reader does not pronounce these either.
SILENT_PUNCTUATION = ('"', "'", "-")
MARKDOWN_CHARACTERS = "*_#`~"
# Maps espeak-ng's Sinhala output to the phone set of Google's lexicon.
LEXICON_PHONE_BY_ESPEAK_SYMBOL = {
    "ˈ": "", "ˌ": "", "ʰ": "", "ɐ": "a", "ɡ": "g", "ɹ": "r", "ʋ": "w", "ɳ": "n", "ɭ": "l", "ʂ": "ʃ", "tʃ": "c",
    "dʒ": "ɟ",
}  # fmt: skip


def run_espeak(lines: list[str], lang: str) -> list[str]:
    """Return espeak-ng's IPA for `lines`."""
    command = ["espeak-ng", "-q", "--ipa", "-v", lang]
    return subprocess.run(command, input="\n".join(lines), capture_output=True, text=True).stdout.splitlines()


def run_sikia_read(lines: list[str], lang: str) -> None:
    command = [Path(sys.executable).with_name("sikia"), "read", "--lang", lang, "--file", "/dev/stdin"]
    subprocess.run(command, input="\n".join(lines), capture_output=True, text=True, check=True)


def read_corpus_texts(text_directory: Path, lang: str) -> list[str]:
    return [row["text"] for corpus in CORPORA_BY_LANG[lang] for row in read_tsv_rows(text_directory / f"{corpus}.tsv")]


def map_espeak_phones(ipa: str) -> str:
    symbol_pattern = "|".join(LEXICON_PHONE_BY_ESPEAK_SYMBOL)
    return re.sub(symbol_pattern, lambda match: LEXICON_PHONE_BY_ESPEAK_SYMBOL[match[0]], ipa).replace(" ", "")


def report_sinhala_g2p_accuracy(text_directory: Path) -> None:
    """Print the word accuracy on the test fold. A hypothesis may match any of a word's reference pronunciations."""
    references_by_word = defaultdict(set)
    for word, phones in read_sinhala_lexicon(text_directory / "si_lexicon.tsv"):
        if get_fold(word) == TEST_FOLD:
            references_by_word[word].add("".join(phones))
    words = list(references_by_word)
    hypotheses_by_system = {
        "Sikia": [sikia.read(word, "si").ipa for word in words],
        "espeak-ng": [map_espeak_phones(ipa) for ipa in run_espeak(words, "si")],
    }
    for system, hypotheses in hypotheses_by_system.items():
        exact_count = 0
        relaxed_count = 0
        for hypothesis, references in zip(hypotheses, references_by_word.values(), strict=True):
            exact_count += hypothesis in references
            relaxed_count += hypothesis.removesuffix("ː") in {reference.removesuffix("ː") for reference in references}
        print(
            f"Sinhala G2P word accuracy, {system}: {exact_count / len(words):.1%} of {len(words)} held-out words; "
            f"ignoring final vowel length, {relaxed_count / len(words):.1%}"
        )


def report_english_g2p_accuracy() -> None:
    test_entries = [(word, phones) for word, phones in load_english_lexicon() if get_fold(word) == TEST_FOLD]
    correct_count = sum(
        strip_all_stress(predict_pronunciation(word)) == strip_all_stress(phones) for word, phones in test_entries
    )
    accuracy = correct_count / len(test_entries)
    print(f"English G2P word accuracy, ignoring stress: {accuracy:.1%} of {len(test_entries)} held-out words")


def format_raw_text(semiotic_class: str, fields: dict[str, str]) -> str:
    """Render the parsed `fields` of one of Google's verbalisation tests as a person would write them."""
    if semiotic_class == "cardinal":
        return fields["integer"]
    if semiotic_class == "decimal":
        sign = "-" if fields.get("negative") in ("true", "1") else ""
        fractional_part = f".{fields['fractional_part']}" if "fractional_part" in fields else ""
        exponent = f"e{fields['exponent']}" if "exponent" in fields else ""
        return sign + fields.get("integer_part", "") + fractional_part + exponent
    if semiotic_class == "time":
        field_names = ["hours", "minutes", "seconds"] if "seconds" in fields else ["hours", "minutes"]
        return ":".join(f"{int(fields.get(field_name, 0)):02}" for field_name in field_names)

    era = ERA_ABBREVIATIONS.get(fields.get("era", ""), "")
    month_name = MONTHS[int(fields.get("month", 1)) - 1]
    if fields.get("style") == "2" and "day" in fields and "year" in fields:
        return f"{era}{fields['year']}/{int(fields['month']):02}/{int(fields['day']):02}"
    if "day" in fields:
        return f"{era}{month_name} {fields['day']}" + (f", {fields['year']}" if "year" in fields else "")
    return era + fields["year"] + (f" {month_name}" if "month" in fields else "")


def strip_separators(normalised_text: str) -> str:
    """Remove pauses, spaces and zero-width joiners, which the comparison ignores."""
    return re.sub(r"sil|[\s,\u200d]", "", normalised_text)


def report_normalisation_accuracy(text_directory: Path) -> None:
    """Print the accuracy on Google's Sinhala tests. The rules were developed on the odd-numbered rows only."""
    rows = read_tsv_rows(text_directory / "si_textnorm_spoken.tsv")
    for split_name, split_rows in (("development", rows[0::2]), ("held out", rows[1::2])):
        cases = [row for row in split_rows if row["class"] in SEMIOTIC_CLASSES]
        correct_count = 0
        for case in cases:
            fields = dict(field.split(":", 1) for field in case["fields"].split("|"))
            raw_text = format_raw_text(case["class"], fields)
            hypothesis = sikia.read(raw_text, "si").spoken
            if strip_separators(hypothesis) == strip_separators(case["spoken"]):
                correct_count += 1
            elif split_name in sys.argv:
                print(f"  {raw_text}: {hypothesis} | {case['spoken']}")
        accuracy = correct_count / len(cases)
        print(f"Sinhala normalisation accuracy, {split_name}: {correct_count} of {len(cases)} ({accuracy:.1%})")


def report_sinhala_deletions(text_directory: Path) -> None:
    """Count the words that get fewer phones than they have consonants and vowels."""
    words = set(re.findall("[\u0d81-\u0df3\u200d]+", " ".join(read_corpus_texts(text_directory, "si"))))
    deletion_count = sum(len(phonemise_sinhala_word(word).phones) < len(to_g2p_symbols(word)) for word in words)
    print(f"Sinhala words with fewer phones than letters: {deletion_count} of {len(words)} in running text")


def find_dropped_spans(phonemised_text: PhonemisedText) -> list[str]:
    """Return the spans that produce neither a word nor a pause, including those that `unread` does not list."""
    silent_spans = [
        token.raw_text
        for token in phonemised_text.tokens
        if not token.units and token.raw_text not in SILENT_PUNCTUATION
    ]
    cleaned_text = clean_text(phonemised_text.text)
    stripped_markdown = [
        character
        for character in MARKDOWN_CHARACTERS
        if phonemised_text.text.count(character) > cleaned_text.count(character)
    ]
    return silent_spans + stripped_markdown


def report_coverage(lines: list[str], lang: str) -> None:
    spans_by_line = [find_dropped_spans(sikia.read(line, lang)) for line in lines]
    span_counts = Counter(span for spans in spans_by_line for span in spans).most_common()
    print(f"{lang}: {sum(map(bool, spans_by_line))} of {len(lines)} sentences have a dropped span: {span_counts}")


def report_command_speed(lines: list[str], lang: str) -> None:
    sikia_time_s, espeak_time_s = measure_median_times(
        partial(run_sikia_read, lines, lang), partial(run_espeak, lines, lang), rounds=2
    )
    print(
        f"  {len(lines)} sentences, including start-up: Sikia {sikia_time_s:.2f} s, espeak-ng {espeak_time_s:.2f} s "
        f"({espeak_time_s / sikia_time_s:.1f}x)"
    )


def main() -> None:
    text_directory = get_data_directory() / "text"
    report_normalisation_accuracy(text_directory)
    report_sinhala_g2p_accuracy(text_directory)
    report_english_g2p_accuracy()
    report_sinhala_deletions(text_directory)
    for lang in CORPORA_BY_LANG:
        lines = read_corpus_texts(text_directory, lang)
        report_coverage(lines, lang)
        report_command_speed(lines[:1], lang)
        report_command_speed(lines, lang)


if __name__ == "__main__":
    main()
