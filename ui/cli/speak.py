"""`sikia speak`: text-to-speech into a file."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from sikia.backends.config import DEFAULT_SEED, Config
from sikia.ui.cli.options import (
    DataOption,
    JsonOption,
    LangOption,
    LexiconOption,
    PlainNumbersOption,
    SeedOption,
    TextArgument,
    TextFileOption,
    get_input_text,
)
from sikia.ui.cli.output import print_diagnostic, print_resource_warning, print_result, print_unread_spans


def synthesise_to_file(
    lang: LangOption,
    output_path: Annotated[Path, typer.Option("-o", "--out", description="A .wav, .flac, .mp3 or .opus file.")],
    text: TextArgument = None,
    text_path: TextFileOption = None,
    voice_name: Annotated[
        str | None, typer.Option("--voice", description="A name from `sikia voices` or `sikia voices catalogue`.")
    ] = None,
    is_ipa: Annotated[
        bool, typer.Option("--ipa", description="The text is IPA, and bypasses the text front end.")
    ] = False,
    seed: SeedOption = DEFAULT_SEED,
    speed: Annotated[
        float, typer.Option("--speed", description="The speaking rate, relative to the voice's own.")
    ] = 1.0,
    lexicon_path: LexiconOption = None,
    plain_numbers: PlainNumbersOption = False,
    data_directory: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Synthesise text into an audio file."""
    from sikia.backends.audio import get_output_format
    from sikia.backends.tts.service import SpeechOptions, SynthesisService

    get_output_format(output_path)  # Reject an unsupported suffix before synthesis.
    options = SpeechOptions(
        get_input_text(text, text_path),
        lang,
        voice_name=voice_name,
        seed=seed,
        speed=speed,
        is_ipa=is_ipa,
        plain_numbers=plain_numbers,
        lexicon_path=lexicon_path,
    )
    speech = SynthesisService(Config.from_environment(data_directory)).prepare_speech(options)
    voice, phonemised_text = speech.voice, speech.phonemised_text
    print_unread_spans(phonemised_text)
    print_resource_warning(voice)

    audio = speech.synthesise()
    audio.save(output_path)
    if fallbacks := voice.get_missing_symbols(phonemised_text):
        substitutions = ", ".join(f"{symbol} as {fallback or 'nothing'}" for symbol, fallback in fallbacks.items())
        print_diagnostic(f"The voice lacks some symbols, and used the nearest: {substitutions}")

    result = {
        "audio": str(output_path),
        "seconds": audio.duration_s,
        "sample_rate": audio.sample_rate,
        "spoken": phonemised_text.spoken,
    }
    if as_json:  # The provenance hashes all of the weights on first use, so it is computed only when printed.
        result |= asdict(voice.get_provenance(seed, is_ipa))
    print_result(as_json, result, f"Wrote {output_path}: {audio.duration_s:.1f} s, by {voice.metadata.name}.")
