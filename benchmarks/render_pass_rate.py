"""Measure how many lines of Genesis 1 and 5, and of news text, pass a render's ASR verification.

    python -m benchmarks.render_pass_rate DATA_DIRECTORY [stress]

`stress` evaluates each built-in voice on the stress test instead.
"""

import sys
import tempfile
import time
from pathlib import Path

from benchmarks.helpers.timing import WORK_DIRECTORY, get_data_directory
from sikia.backends.config import Config
from sikia.backends.evaluation.pipeline import run_evaluation
from sikia.backends.evaluation.types import EvaluationOptions
from sikia.backends.render.pipeline import RenderOptions, render_script
from sikia.backends.sentence_lists import Sentence, read_sentences
from sikia.backends.tabular import encode_csv_rows

NEWS_SENTENCE_COUNT = 30
VOICES_BY_LANG = {
    "sw": ["kokoro-female", "kokoro-male"],
    "si": ["kokoro-female", "kokoro-male"],
    "en": ["kokoro-english"],
}


def load_scripts(text_directory: Path) -> dict[str, list[Sentence]]:
    verses = read_sentences(text_directory / "sw_bible_neno.tsv")
    return {
        "Genesis": [verse for verse in verses if verse.id.startswith(("GEN 1:", "GEN 5:"))],
        "news": read_sentences(text_directory / "sw_news_ntrex.tsv")[-NEWS_SENTENCE_COUNT:],
    }


def print_pass_rate(config: Config, name: str, sentences: list[Sentence]) -> None:
    """Render `sentences` in Swahili, and print the pass rate and every failed line."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        script_path = Path(temporary_directory) / "script.csv"
        script_path.write_bytes(encode_csv_rows([{"id": sentence.id, "text": sentence.text} for sentence in sentences]))
        start_time = time.perf_counter()
        manifest = render_script(config, RenderOptions(script_path, "sw", script_path.with_name("output")))
        elapsed_s = time.perf_counter() - start_time
    passed_count = sum(line.passed for line in manifest.lines)
    retried_count = sum(line.attempts > 1 for line in manifest.lines)
    print(f"{name}: {passed_count} of {len(manifest.lines)} passed; {retried_count} retried; {elapsed_s:.0f} s")
    for line in manifest.failed_lines:
        print(f"  {line.id} {line.flags}: {line.text} | {line.transcript or line.error}", flush=True)


def print_stress_test_results(config: Config, lang: str, voices: list[str]) -> None:
    """Evaluate `voices` on the stress test, and print the flag counts by category and every flagged clip."""
    options = EvaluationOptions(lang, voices=voices, quick=True)
    evaluation = run_evaluation(config, options, WORK_DIRECTORY / f"stress-{lang}")
    for name, system in evaluation.systems.items():
        total = system.error_summary
        category_counts = ", ".join(
            f"{category} {summary.flagged_count}/{summary.clip_count}"
            for category, summary in system.categories.items()
        )
        print(
            f"{lang} {name}: {total.flagged_count}/{total.clip_count} flagged, "
            f"CER {total.character_error_rate:.3f}; {category_counts}"
        )
    for clip in evaluation.clips:
        if clip.flags:
            transcript = clip.transcript_text or ""
            print(f"  {clip.system} {clip.flags}: {clip.sentence.text[:60]} | {transcript[:70]}", flush=True)


def main() -> None:
    config = Config.from_environment()
    if "stress" in sys.argv:
        for lang, voices in VOICES_BY_LANG.items():
            print_stress_test_results(config, lang, voices)
    else:
        for name, sentences in load_scripts(get_data_directory() / "text").items():
            print_pass_rate(config, name, sentences)


if __name__ == "__main__":
    main()
