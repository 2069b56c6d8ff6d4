"""Train the models for romanised Sinhala: the transliteration tagger, word counts and character trigrams.

    python -m training.transliteration DATA_DIRECTORY [validation]

The training data is Dakshina (Roark et al., 2020; CC BY-SA 4.0). The word counts also use Google's Sinhala lexicon and
running text. One of ten sentence folds is held out, and `benchmarks/transliteration_accuracy.py` evaluates on it.
`validation` holds out a second fold, for tuning the constants in `backends/text/singlish/`.
"""

import gzip
import random
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sikia.backends.text.cleaners import clean_text
from sikia.backends.text.english.cmudict import load_cmudict
from sikia.backends.text.english.word_frequency import load_common_words
from sikia.backends.text.g2p_model import PhoneChunk
from sikia.backends.text.normalisation.regex_utils import SINHALA_CHARACTERS
from sikia.backends.text.singlish.data import COLLOQUIAL_WORD_COUNT
from sikia.backends.text.singlish.language_id import TRIGRAMS_PATH, to_trigram_ids
from sikia.backends.text.singlish.phonetic_keys import to_phonetic_key
from sikia.backends.text.singlish.transliteration import MODEL_PATH, WORD_COUNTS_PATH
from training.datasets import read_tsv_rows
from training.g2p import (
    MAX_CHUNK_PHONE_COUNT,
    TEST_FOLD,
    AlignedWord,
    G2PTrainingConfig,
    align_lexicon,
    collect_observed_chunks,
    get_fold,
    read_sinhala_lexicon,
    train_and_export_model,
)


class VowelDropout(NamedTuple):
    """The probabilities with which a typist omits a vowel."""

    a_probability: float
    other_vowel_probability: float


VALIDATION_FOLD = 1
TRAINING_CONFIG = G2PTrainingConfig(ensemble_size=1, hidden_size=128, epoch_count=7, dropout=0.1)
SINHALA_CORPORA = ("si_digits_ntrex", "si_en_news_wiki", "si_en_tech_react")
# Pseudo-counts for a word's presence in a lexicon, and in `PROPER_NAMES`.
LEXICON_WORD_COUNT = 0.4
PROPER_NAME_COUNT = 20
# The letters a to z, and the word boundary.
TRIGRAM_ALPHABET_SIZE = 27
TRIGRAM_PRIOR_COUNT = 5
# Three styles of abbreviated typing.
VOWEL_DROPOUTS = (VowelDropout(0.8, 0.0), VowelDropout(0.9, 0.4), VowelDropout(0.7, 0.7))
AE_VOWEL_CHUNKS = {(symbol,) for symbol in "ැෑඇඈ"}
SINHALA_WORD = re.compile(f"[{SINHALA_CHARACTERS}]+")

# Words that the encyclopedic corpus lacks. They are added to the vocabulary, and the tagger generalises to their
# romanisations. Model-written.
COLLOQUIAL_WORDS = """මම මං මට මගේ මාව මාත් මමත් මටත් මගෙන් අපි අපිට අපේ අපිත් ඔයා ඔයාට ඔයාගේ ඔයාව ඔයත් ඔයාලා ඔයාලට ඔයාගෙන්
    එයා එයාට එයාගේ එයාව එයාලා එයාලට මෙයා උඹ උඹට උඹේ ඌ උන් එක එකක් එකට එකේ එකෙන් එකත් ඒක ඒකට ඒකේ ඒකත් ඒකයි මේක මේකට මේකේ
    ඕක අරක ඒවා මේවා ඔය අර මොකද මොකක්ද මොකක් මොනවද මොනවා මොනාද මොකටද ඇයි කවුද කාටද කාගෙද කොහෙද කොහේ කොහොමද කොහොම
    කීයද කීයටද කවදද කවද්ද කොච්චර අද හෙට ඊයේ අනිද්දා දැන් පස්සේ කලින් උදේ දවල් හවස රෑ තාම ආයෙත් ආයේ හැමදාම ඉක්මනට
    ටිකක් ටික පොඩ්ඩක් ගොඩක් හුඟක් හරි හරිම හරිද ඔව් නෑ නැහැ නෙමෙයි නෙවෙයි නේද නේ එපා බෑ බැහැ පුළුවන් පුළුවන්ද ඕනේ ඕන
    ඕනෙද ඇති මදි නම් නිසා හින්දා එක්ක වගේ විතරයි විතර ඉතින් එහෙනම් එහෙම මෙහෙම එහෙ මෙහෙ මෙතන එතන ළඟ හැබැයි ඒත් කියලා
    එනවා එන්න එන්නේ එන්නම් එනවද ආවා ආවේ ආවද ඇවිත් එයි යනවා යන්න යන්නේ යන්නම් යනවද යමු යමුද ගියා ගියේ ගියාද ගිහින්
    කරනවා කරන්න කරන්නේ කරන්නම් කරමු කරලා කළා කළේ කනවා කන්න කමු කෑවා කෑවද කාලා බොනවා බොන්න බිව්වා ඉන්නවා ඉන්න ඉන්නේ
    ඉන්නවද හිටියා ඉඳන් තියෙනවා තියෙන්නේ තියෙනවද තියනවා තිබුණා කියනවා කියන්න කියන්නේ කිව්වා බලන්න බලනවා බලමු බැලුවා දෙන්න
    දෙනවා දෙන්නම් දුන්නා ගන්න ගන්නවා ගන්නම් ගත්තා අරන් දාන්න දානවා දැම්මා එවන්න එව්වා දන්නවා දන්නේ දන්නවද හිතනවා වෙනවා
    වෙන්නේ වෙලා වෙයි වුණා වුණේ තේරුණා තේරෙනවා ලැබුණා අහන්න ගහන්න කතා නිදාගන්න ගෙදර වැඩ වැඩක් බත් කෑම වතුර තේ සල්ලි
    කඩේ පාර ඉස්කෝලේ පන්තිය වෙලාව දවසක් සතියේ මාසේ අම්මා තාත්තා අයියා අක්කා මල්ලි නංගි පුතා දුව යාළුවා මචං මචෝ බං අනේ
    අයියෝ අඩෝ උණ අසනීප බඩගිනි මහන්සි සනීප හොඳයි හොඳ හොඳින් ලස්සනයි ලස්සන නියමයි එළ මරු පට්ට ලොකු පොඩි අලුත් පරණ ලේසි
    අමාරුයි පරක්කු ඇත්තද ඇත්ත බොරු ආදරෙයි කැමතියි ආසයි දුකයි සතුටුයි අවුලක් ප්‍රශ්නයක් කමක් ආයුබෝවන් බොහොම ස්තුතියි
    ස්තුති සුබ උදෑසනක් රාත්‍රියක් සමාවෙන්න කරුණාකරලා පරිස්සමෙන් බුදු සරණයි ජය වේවා""".split()
PROPER_NAMES = """නුගේගොඩ මහරගම කොට්ටාව හෝමාගම දෙහිවල මොරටුව පානදුර කළුතර ගම්පහ කඩවත කැලණිය බත්තරමුල්ල රාජගිරිය මාලබේ කඩුවෙල
    පිළියන්දල බොරැල්ල බම්බලපිටිය කොල්ලුපිටිය වැල්ලවත්ත මරදාන කටුනායක කුරුණෑගල අනුරාධපුර පොළොන්නරුව දඹුල්ල සීගිරිය මාතලේ
    පේරාදෙණිය නුවර එළිය බදුල්ල බණ්ඩාරවෙල රත්නපුර කෑගල්ල මාතර හම්බන්තොට හික්කඩුව කතරගම මොණරාගල අම්පාර වවුනියා පෙරේරා
    සිල්වා බණ්ඩාර කුමාර කුමාරි දිසානායක රත්නායක සේනානායක ජයසූරිය ජයසිංහ වීරසිංහ හේරත් රණසිංහ කරුණාරත්න ප්‍රේමදාස
    සිරිසේන සංගක්කාර නිමල් කමල් සුනිල් කසුන් නුවන් චමින්ද සමන් රුවන් මහේල මහින්ද රනිල් අනුර සජිත් තරිඳු දිලානි
    සඳුනි""".split()


def extract_word_pairs(sentence: dict[str, str]) -> list[tuple[str, str]]:
    """Pair each word of a Dakshina row with its romanisation. Return no pairs if the word counts differ."""
    native_words = re.findall(f"{SINHALA_WORD.pattern}|[A-Za-z]+", clean_text(sentence["sinhala"]))
    romanised_words = re.findall("[A-Za-z]+", sentence["roman"])
    if len(native_words) != len(romanised_words):
        return []
    return list(zip(native_words, romanised_words, strict=True))


def sample_dropped_indices(romanised_word: str, dropout: VowelDropout, rng: random.Random) -> set[int]:
    """Sample the indices of the vowels to omit. The first letter is never omitted."""
    dropped_indices = set()
    for index, letter in enumerate(romanised_word):
        probability = dropout.a_probability if letter == "a" else dropout.other_vowel_probability
        if index > 0 and letter in "aeiou" and rng.random() < probability:
            dropped_indices.add(index)
    return dropped_indices


def augment_ae_spelling(word: AlignedWord) -> AlignedWord:
    """Respell /æ/, the vowel of ගැන, with the letter a. Dakshina mostly has e, and chat text mostly has a."""
    letters = ["a" if letter == "e" and chunk in AE_VOWEL_CHUNKS else letter for letter, chunk in word.pairs]
    return AlignedWord("".join(letters), word.chunks)


def augment_vowel_dropout(word: AlignedWord, rng: random.Random) -> AlignedWord:
    """Omit random vowel letters, and append the chunk of each to that of the preceding letter."""
    dropped_indices = sample_dropped_indices(word.symbols, rng.choice(VOWEL_DROPOUTS), rng)
    letters = ""
    chunks: list[PhoneChunk] = []
    for index, (letter, chunk) in enumerate(word.pairs):
        if index in dropped_indices and len(chunks[-1] + chunk) <= MAX_CHUNK_PHONE_COUNT:
            chunks[-1] += chunk
        else:
            letters += letter
            chunks.append(chunk)
    return AlignedWord(letters, chunks)


def count_words(data_directory: Path, sentences: list[dict[str, str]]) -> dict[str, float]:
    """Count the Sinhala words of `sentences` and `SINHALA_CORPORA`, and add the pseudo-counts of the word lists."""
    texts = [row["sinhala"] for row in sentences]
    for corpus in SINHALA_CORPORA:
        texts += [row["text"] for row in read_tsv_rows(data_directory / "text" / f"{corpus}.tsv")]
    word_counts: dict[str, float] = defaultdict(float, Counter(SINHALA_WORD.findall(clean_text("\n".join(texts)))))

    pronunciation_words = {word for word, _ in read_sinhala_lexicon(data_directory / "text" / "si_lexicon.tsv")}
    dakshina_words = {row["sinhala"] for row in read_tsv_rows(data_directory / "singlish" / "words.tsv")}
    for words, pseudo_count in (
        (pronunciation_words, LEXICON_WORD_COUNT),
        (dakshina_words, LEXICON_WORD_COUNT),
        (PROPER_NAMES, PROPER_NAME_COUNT),
        (COLLOQUIAL_WORDS, COLLOQUIAL_WORD_COUNT),
    ):
        for word in words:
            word_counts[word] += pseudo_count
    return word_counts


def save_vocabulary(word_counts: dict[str, float], output_path: Path) -> None:
    """Write one sorted line per phonetic key, with its most frequent spelling and the total count of its spellings."""
    spellings_by_key = defaultdict(list)
    for word, count in word_counts.items():
        if SINHALA_WORD.fullmatch(word) and (phonetic_key := to_phonetic_key(word)):
            spellings_by_key[phonetic_key].append((count, word))
    lines = []
    for phonetic_key, spellings in sorted(spellings_by_key.items()):
        _, most_frequent_spelling = max(spellings)
        total_count = sum(count for count, _ in spellings)
        lines.append(f"{phonetic_key}\t{most_frequent_spelling} {total_count:g}\n")
    output_path.write_bytes(gzip.compress("".join(lines).encode(), mtime=0))


def estimate_trigram_model(words: list[str]) -> np.ndarray:
    """Return log P(letter | two previous letters), of shape (27, 27, 27), with each order as the next one's prior."""
    trigram_counts = np.zeros((TRIGRAM_ALPHABET_SIZE,) * 3)
    for ids in map(to_trigram_ids, words):
        np.add.at(trigram_counts, (ids[:-2], ids[1:-1], ids[2:]), 1)
    probabilities = np.full(TRIGRAM_ALPHABET_SIZE, 1 / TRIGRAM_ALPHABET_SIZE)
    for ngram_counts in (trigram_counts.sum(axis=(0, 1)), trigram_counts.sum(axis=0), trigram_counts):
        context_counts = ngram_counts.sum(axis=-1, keepdims=True)
        probabilities = (ngram_counts + TRIGRAM_PRIOR_COUNT * probabilities) / (context_counts + TRIGRAM_PRIOR_COUNT)
    return np.log(probabilities).astype(np.float16)


def build_aligned_words(data_directory: Path, sentences: list[dict[str, str]]) -> list[AlignedWord]:
    """Align the romanisations of Dakshina's lexicon and of `sentences` with their phonetic keys."""
    word_pairs = [(row["sinhala"], row["roman"]) for row in read_tsv_rows(data_directory / "singlish" / "words.tsv")]
    word_pairs += sorted(
        {(word, romanised.lower()) for row in sentences for word, romanised in extract_word_pairs(row)}
    )
    entries = [
        (romanised, tuple(phonetic_key))
        for word, romanised in word_pairs
        if (phonetic_key := to_phonetic_key(word)) and re.fullmatch("[a-z]+", romanised)
    ]
    return align_lexicon(entries)


def main(data_directory: Path, held_out_folds: set[int]) -> None:
    all_sentences = read_tsv_rows(data_directory / "singlish" / "sentences.tsv")
    sentences = [row for row in all_sentences if get_fold(row["sinhala"]) not in held_out_folds]
    save_vocabulary(count_words(data_directory, sentences), WORD_COUNTS_PATH)

    rng = random.Random(0)
    full_words = build_aligned_words(data_directory, sentences)
    full_words += [respelled for word in full_words if (respelled := augment_ae_spelling(word)) != word]
    abbreviated_words = [augment_vowel_dropout(word, rng) for word in full_words]

    english_words = load_common_words() * 3 + [word for word in load_cmudict() if re.fullmatch("[a-z]+", word)]
    romanised_words = [word.symbols for word in full_words + abbreviated_words[::4]]
    np.savez_compressed(
        TRIGRAMS_PATH, english=estimate_trigram_model(english_words), romanised=estimate_trigram_model(romanised_words)
    )

    training_words = full_words + abbreviated_words
    train_and_export_model(training_words, collect_observed_chunks(training_words), TRAINING_CONFIG, MODEL_PATH)


if __name__ == "__main__":
    main(Path(sys.argv[1]), {TEST_FOLD, VALIDATION_FOLD} if "validation" in sys.argv else {TEST_FOLD})
