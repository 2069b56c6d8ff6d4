"""`sikia score`: pronunciation scoring of one recording, or of a table of recordings."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sikia.backends.config import Config
from sikia.backends.errors import InputError
from sikia.ui.cli.options import DataOption, JsonOption, TrustWavLMOption
from sikia.ui.cli.output import print_diagnostic, print_result, track_progress

if TYPE_CHECKING:
    from sikia.backends.pronunciation.types import Correction, PhraseScore, Scorer, WordScore


def score_recordings(
    text: Annotated[str | None, typer.Argument(metavar="WORD", show_default=False)] = None,
    audio_path: Annotated[Path | None, typer.Argument(metavar="AUDIO", show_default=False)] = None,
    phones: Annotated[
        str | None, typer.Option("--phones", description='ARPAbet phones that replace the dictionary\'s: "S T R IY T".')
    ] = None,
    table_path: Annotated[
        Path | None, typer.Option("--table", description="A table with the columns audio, word and optionally phones.")
    ] = None,
    wavlm_directory: TrustWavLMOption = None,
    data_directory: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score the pronunciation of an English word or phrase, or of each row of a table."""
    from sikia.backends.pronunciation.gop_scorer import GopScorer
    from sikia.backends.pronunciation.pipeline import score_recording
    from sikia.backends.pronunciation.types import score_to_dict
    from sikia.backends.pronunciation.wavlm_scorer import load_wavlm_scorer

    config = Config.from_environment(data_directory)
    scorer = load_wavlm_scorer(wavlm_directory) if wavlm_directory else GopScorer(config.models)
    if text is not None and audio_path and not table_path:
        score = score_recording(scorer, text, audio_path, phones)
        print_result(as_json, score_to_dict(score), _format_score(score))
    elif table_path and text is None:
        _score_table(scorer, table_path, as_json)
    else:
        raise InputError("Pass either WORD and AUDIO, or --table.")


def _score_table(scorer: Scorer, table_path: Path, as_json: bool) -> None:
    """Print one result per row. A row that cannot be scored gets an error, and does not stop the others."""
    from sikia.backends.pronunciation.pipeline import read_recording_table, score_recording
    from sikia.backends.pronunciation.types import score_to_dict

    error_count = 0
    for row in track_progress(read_recording_table(table_path), "Scoring"):
        try:
            score = score_recording(scorer, row.word, row.path, row.phones)
            fields, line = score_to_dict(score), _format_score(score)
        except InputError as error:
            error_count += 1
            fields, line = {"word": row.word, "score": None, "phones": (), "error": str(error)}, f"{row.word}: {error}"
        print_result(as_json, {"audio": row.listed_path} | fields, f"{row.listed_path}  {line}")
    if error_count:
        print_diagnostic(f"{error_count} of the recordings could not be scored.")


def _format_score(score: WordScore | PhraseScore) -> str:
    from sikia.backends.pronunciation.types import PhraseScore

    if isinstance(score, PhraseScore):
        return "\n  ".join([f"{score.text}: {score.score}", *map(_format_word_score, score.words)])
    return _format_word_score(score)


def _format_word_score(score: WordScore) -> str:
    if score.verdict == "skipped":
        return f"{score.word}: skipped"
    fields = [f"{score.word}: {score.score} ({score.verdict})"]
    fields += [f"/{phone.ipa}/ {phone.score}" for phone in score.phones]
    if score.correction:
        fields.append(f"{_format_correction(score, score.correction)} {score.correction.tip}")
    stress = score.stress
    if stress and stress.heard is not None and stress.heard != stress.expected:
        fields.append(
            f"The stress was on “{stress.syllables[stress.heard]}”, not “{stress.syllables[stress.expected]}”."
        )
    if score.guessed:
        fields.append("The word is not in the dictionary, so its pronunciation was guessed.")
    return "  ".join(fields)


def _format_correction(score: WordScore, correction: Correction) -> str:
    if correction.added_at is not None:
        return f"An extra /{correction.sounded_like}/."
    expected_phone = score.phones[correction.position].ipa
    if correction.sounded_like is None:
        return f"/{expected_phone}/ was not clear."
    if not correction.sounded_like:
        return f"/{expected_phone}/ was not heard."
    return f"/{expected_phone}/ sounded like /{correction.sounded_like}/."
