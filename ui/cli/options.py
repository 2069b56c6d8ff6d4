"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from sikia.backends.errors import InputError

DEFAULT_PORT = 7860


def _inherit_from_parent_commands(context: typer.Context, parameter: typer.CallbackParam, value: Any) -> Any:
    """Fall back to the same option of an enclosing command, as in `sikia --json voices --data DIR add NAME`."""
    parent = context.parent
    while parent and not value:
        value = parent.params.get(str(parameter.name), value)
        parent = parent.parent
    return value


DataOption = Annotated[
    Path | None,
    typer.Option(
        "--data",
        callback=_inherit_from_parent_commands,
        description="The data directory. Default: SIKIA_DATA, or else the user's application data directory.",
    ),
]
JsonOption = Annotated[
    bool, typer.Option("--json", callback=_inherit_from_parent_commands, description="Print only JSON.")
]
LangOption = Annotated[str, typer.Option("--lang", description="sw, si or en.")]
TextArgument = Annotated[str | None, typer.Argument(metavar="TEXT", show_default=False)]
TextFileOption = Annotated[Path | None, typer.Option("--file", description="A UTF-8 text file, in place of TEXT.")]
LexiconOption = Annotated[
    Path | None,
    typer.Option(
        "--lexicon", description="A table of custom pronunciations, applied over the data directory's lexicon.csv."
    ),
]
PlainNumbersOption = Annotated[
    bool, typer.Option("--plain-numbers", description="Turn off noun-class agreement of Swahili numerals.")
]
VoiceOption = Annotated[
    str | None,
    typer.Option("--voice", description="A name from `sikia voices`. Default: the language's default voice."),
]
SeedOption = Annotated[int, typer.Option("--seed", description="The random seed of a stochastic voice.")]
TrustWavLMOption = Annotated[
    Path | None,
    typer.Option("--trust-wavlm", description="A directory with WavLM V13c2's two files. This runs its author's code."),
]
RecogniserOption = Annotated[
    str | None, typer.Option("--recogniser", description="A Whisper or CTC speech recogniser: a hub id or a directory.")
]
COLUMN_DESCRIPTION = "The name of this column of a ratings file, if it is not detected."
ListenerColumnOption = Annotated[str, typer.Option("--listener", description=COLUMN_DESCRIPTION, show_default=False)]
SystemColumnOption = Annotated[str, typer.Option("--system", description=COLUMN_DESCRIPTION, show_default=False)]
UtteranceColumnOption = Annotated[str, typer.Option("--utterance", description=COLUMN_DESCRIPTION, show_default=False)]
ScoreColumnsOption = Annotated[
    list[str] | None, typer.Option("--score", description="The name of a score column. Repeatable.")
]
ThresholdOption = Annotated[
    float | None,
    typer.Option(
        "--threshold", description="For a yes/no question: the proportion of yes to test each system against."
    ),
]
PublicUrlOption = Annotated[str, typer.Option("--public-url", description="The URL at which listeners reach the app.")]


def get_input_text(text: str | None, text_path: Path | None) -> str:
    """Return `text` or the content of `text_path`. Exactly one must be set."""
    from sikia.backends.tabular import read_text

    if (text is None) == (text_path is None):
        raise InputError("Pass exactly one of TEXT and --file.")
    return read_text(text_path) if text_path else text or ""
