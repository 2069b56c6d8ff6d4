"""Score records and the `Scorer` protocol. The field names are the keys of the public score JSON."""

from dataclasses import asdict, dataclass
from typing import Literal, Protocol

from sikia.backends.audio import Audio
from sikia.backends.pronunciation.canonical_pronunciation import PhrasePrompt, WordPrompt

# A word or phrase passes with this score or higher.
PASS_SCORE_THRESHOLD = 80
# A phone with a lower score than this counts as mispronounced.
WEAK_PHONE_THRESHOLD = 50
Verdict = Literal["well said", "nearly", "mistake", "unsure", "another word", "skipped"]


@dataclass(frozen=True)
class PhoneScore:
    """The score of one canonical phone, from 0 to 100."""

    phone: str
    score: int
    ipa: str
    letters: str = ""
    """The graphemes of the word that are aligned to the phone."""


@dataclass(frozen=True)
class Correction:
    """Feedback on the one phone that the learner should practise next."""

    position: int
    """The index of the phone. For an insertion, the index of the following phone, or of the last phone."""
    sounded_like: str | None
    """The IPA of the realised phone: "" for a deletion, and None if the phone was not identified."""
    tip: str
    added_at: int | None = None
    """For an insertion, the number of canonical phones that precede the inserted phone."""
    letters: str = ""
    """The graphemes of `sounded_like` in `example`."""
    example: str = ""
    """A word that contains `sounded_like`: `heard_word`, if there is one."""
    heard_word: str | None = None
    """The common word that has the realised pronunciation, if any."""
    heard_phones: str | None = None
    """The realised pronunciation, in ARPAbet."""


@dataclass(frozen=True)
class Stress:
    """The canonical and the detected lexical stress of a word."""

    syllables: tuple[str, ...]
    """The graphemes of each syllable."""
    expected: int
    """The index of the syllable with canonical primary stress."""
    heard: int | None
    """The index of the syllable that was detected as stressed, or None if the classifier is not confident."""


@dataclass(frozen=True)
class WordScore:
    """The score of a word, from 0 to 100."""

    word: str
    score: int
    phones: tuple[PhoneScore, ...]
    guessed: bool
    """Whether the word is out of vocabulary, so that G2P predicted its canonical pronunciation."""
    correction: Correction | None
    verdict: Verdict
    stress: Stress | None = None
    """Set only for a polysyllabic word."""


@dataclass(frozen=True, kw_only=True)
class WordInPhrase(WordScore):
    """The score of a word in a phrase, with its times in the recording. Both times are None for a skipped word."""

    skipped: bool
    start_s: float | None
    end_s: float | None


@dataclass(frozen=True)
class PhraseScore:
    """The score of a phrase, from 0 to 100."""

    text: str
    score: int
    words: tuple[WordInPhrase, ...]


class Scorer(Protocol):
    """A pronunciation scoring model. Each `recording` is 16 kHz audio that has passed `validate_recording`."""

    def score_word(self, recording: Audio, prompt: WordPrompt) -> WordScore:
        """Score `recording` against the best-fitting of `prompt.pronunciations`."""
        ...

    def score_phrase(self, recording: Audio, prompt: PhrasePrompt) -> PhraseScore: ...


def score_to_dict(result: WordScore | PhraseScore) -> dict[str, object]:
    """Convert `result` to the public score JSON, in which `stress` is omitted if it is None."""
    return asdict(
        result, dict_factory=lambda fields: {key: value for key, value in fields if (key, value) != ("stress", None)}
    )


def clamp_score(value: float) -> int:
    """Round `value` to an integer in [0, 100]."""
    return min(100, max(0, round(float(value))))
