"""Recording, scoring and lessons. The custom elements are in `ui/js/pronounce`.

`gr.Audio` records with gain control and noise suppression, which distort the speech to be scored.
"""

import tomllib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

from sikia.backends.pronunciation.types import PASS_SCORE_THRESHOLD, WEAK_PHONE_THRESHOLD
from sikia.listening.i18n import BUILTIN_LOCALES
from sikia.ui.components.html_panel import HtmlPanel
from sikia.ui.server.paths import API_PATH
from sikia.ui.server.templating import render_macro

LOCALE_DIRECTORY = Path(__file__).parents[1] / "locales"


@dataclass(frozen=True)
class PracticeWordList:
    name: str
    """The label in the list menu, and the key of its translations in the locale files."""
    title: str
    items: Sequence[str]
    is_teacher_list: bool = False


@dataclass(frozen=True)
class PracticeContent:
    word_lists: Sequence[PracticeWordList]
    """The first list is selected initially."""
    warning: str = ""


class PronunciationPractice(HtmlPanel):
    """Leads a learner through the `PracticeContent` that a handler returns, and shows a teacher the class's scores."""

    def __init__(self, *, path_prefix: str, has_wavlm: bool, **kwargs: Any) -> None:
        self._api_url = path_prefix + API_PATH
        self._has_wavlm = has_wavlm
        super().__init__(**kwargs)

    def render_value(self, value: PracticeContent) -> str:
        config = {
            "api_url": self._api_url,
            "word_lists": [asdict(word_list) for word_list in value.word_lists],
            "locales": _load_locales(),
            "has_wavlm": self._has_wavlm,
            "thresholds": {"pass": PASS_SCORE_THRESHOLD, "weak": WEAK_PHONE_THRESHOLD},
        }
        return render_macro("render_pronunciation_practice", config, value.warning)


@cache
def _load_locales() -> dict[str, dict[str, str]]:
    return {
        locale: tomllib.loads((LOCALE_DIRECTORY / f"{locale}.toml").read_text(encoding="utf-8"))
        for locale in BUILTIN_LOCALES
    }
