"""`sikia read`: text normalisation and G2P."""

from dataclasses import asdict

from sikia.backends.config import Config
from sikia.backends.errors import InputError
from sikia.ui.cli.options import (
    DataOption,
    JsonOption,
    LangOption,
    LexiconOption,
    PlainNumbersOption,
    TextArgument,
    TextFileOption,
    get_input_text,
)
from sikia.ui.cli.output import print_result, print_unread_spans

MAX_REPORTED_ERROR_COUNT = 10


def print_phonemised_text(
    lang: LangOption,
    text: TextArgument = None,
    text_path: TextFileOption = None,
    lexicon_path: LexiconOption = None,
    plain_numbers: PlainNumbersOption = False,
    data_directory: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print each line's normalised text and its phones in IPA."""
    from sikia.backends.text.frontend import phonemise_text
    from sikia.backends.text.lexicon import load_user_lexicon

    lexicon = load_user_lexicon(Config.from_environment(data_directory), lang, lexicon_path)
    lines = get_input_text(text, text_path).splitlines()
    numbered_lines = [(line_number, line) for line_number, line in enumerate(lines, 1) if line.strip()]
    line_errors = []
    # Blank input is passed on as one empty line, so that the front end reports the error.
    for line_number, line in numbered_lines or [(1, "")]:
        try:
            phonemised_text = phonemise_text(line, lang, lexicon, plain_numbers)
        except InputError as error:
            if len(numbered_lines) <= 1:
                raise
            line_errors.append(f"Line {line_number}: {error}")
            # A placeholder keeps the output aligned with the input lines.
            print_result(as_json, {"text": line, "spoken": None, "ipa": None, "error": str(error)}, "\n")
            continue
        summary = phonemised_text.to_summary(line)
        print_result(as_json, asdict(summary), f"{summary.spoken}\n{summary.ipa}")
        print_unread_spans(phonemised_text)
    if line_errors:
        raise InputError(" ".join(line_errors[:MAX_REPORTED_ERROR_COUNT]))
