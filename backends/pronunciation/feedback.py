"""Corrective feedback on a mispronounced phone. A language model wrote the tips and examples."""

from collections.abc import Sequence

from sikia.backends.pronunciation.phone_edits import PhoneEdit
from sikia.backends.pronunciation.types import Correction
from sikia.backends.text.english.arpabet import PHONES, strip_stress
from sikia.backends.text.english.grapheme_alignment import align_graphemes
from sikia.backends.text.english.word_frequency import find_word_by_pronunciation, is_profanity

ARTICULATION_TIPS = {
    "AA": "Open your mouth wide, as when a doctor asks you to say “ah”.",
    "AE": "Open your mouth wide and smile a little, as in “cat”.",
    "AH": "Keep your mouth relaxed and the sound short, as in “cup”.",
    "AO": "Round your lips and drop your jaw, as in “saw”.",
    "AW": "Start with your mouth wide open, then round your lips, as in “cow”.",
    "AY": "Start with your mouth wide open, then slide to a smile, as in “my”.",
    "EH": "Open your mouth halfway and keep it short, as in “bed”.",
    "ER": "Hold your tongue in the middle of your mouth, touching nothing, as in “bird”.",
    "EY": "Start as in “bed”, then slide to a smile, as in “day”.",
    "IH": "Keep it short and relaxed, without smiling, as in “sit”.",
    "IY": "Smile, and make the sound long, as in “see”.",
    "OW": "Start with your lips a little round, then make them smaller, as in “go”.",
    "OY": "Start with round lips, then slide to a smile, as in “boy”.",
    "UH": "Round your lips a little and keep it short, as in “book”.",
    "UW": "Make your lips small and round, and the sound long, as in “moon”.",
    "B": "Close your lips, then open them with your voice on, as in “ball”.",
    "CH": "Start with a “t” and let it out as “sh”, like a sneeze: “choo”.",
    "D": "Tap your tongue just behind your top teeth, with your voice on, as in “dog”.",
    "DH": "Put your tongue between your teeth and hum, as in “this”.",
    "F": "Rest your top teeth on your bottom lip and blow, as in “fish”.",
    "G": "Lift the back of your tongue, then let go with your voice on, as in “go”.",
    "HH": "Breathe out gently, as if to warm your hands, as in “hat”.",
    "JH": "Start with a “d” and push your lips forward, with your voice on, as in “jump”.",
    "K": "Lift the back of your tongue, then let go with a puff of air, as in “key”.",
    "L": "Press the tip of your tongue just behind your top teeth, and hold it there, as in “leaf”.",
    "M": "Close your lips and hum, as in “moon”.",
    "N": "Press your tongue behind your top teeth and hum through your nose, as in “nose”.",
    "NG": "Lift the back of your tongue and hum through your nose, as in “sing”.",
    "P": "Close your lips, then open them with a puff of air, as in “pen”.",
    "R": "Pull your tongue back without touching the roof of your mouth, as in “red”.",
    "S": "Keep your teeth close together and hiss like a snake, as in “sun”.",
    "SH": "Push your lips forward and blow, as when you ask for quiet: “shh”.",
    "T": "Tap your tongue just behind your top teeth, with a puff of air, as in “top”.",
    "TH": "Put your tongue between your teeth and blow gently, as in “think”.",
    "V": "Rest your top teeth on your bottom lip and hum, as in “van”.",
    "W": "Make your lips small and round, with no teeth touching, then open them, as in “wet”.",
    "Y": "Start as in “see”, then slide quickly into the next sound, as in “yes”.",
    "Z": "Keep your teeth close together and buzz like a bee, as in “zoo”.",
    "ZH": "Say “shh” with your voice on, as in the middle of “treasure”.",
}
# The typical graphemes of each phone and a word that contains them, for learners who do not read IPA.
SPELLING_EXAMPLES = {
    "AA": ("a", "father"), "AE": ("a", "cat"), "AH": ("u", "cup"), "AO": ("aw", "saw"), "AW": ("ow", "cow"),
    "AY": ("y", "my"), "EH": ("e", "bed"), "ER": ("ir", "bird"), "EY": ("ay", "day"), "IH": ("i", "sit"),
    "IY": ("ee", "see"), "OW": ("o", "go"), "OY": ("oy", "boy"), "UH": ("oo", "book"), "UW": ("oo", "moon"),
    "B": ("b", "ball"), "CH": ("ch", "chair"), "D": ("d", "dog"), "DH": ("th", "this"), "F": ("f", "fish"),
    "G": ("g", "go"), "HH": ("h", "hat"), "JH": ("j", "jump"), "K": ("k", "key"), "L": ("l", "leaf"),
    "M": ("m", "moon"), "N": ("n", "nose"), "NG": ("ng", "sing"), "P": ("p", "pen"), "R": ("r", "red"),
    "S": ("s", "sun"), "SH": ("sh", "ship"), "T": ("t", "top"), "TH": ("th", "think"), "V": ("v", "van"),
    "W": ("w", "wet"), "Y": ("y", "yes"), "Z": ("z", "zoo"), "ZH": ("s", "treasure"),
}  # fmt: skip
INITIAL_INSERTION_TIP = "Start straight on the word's first sound, with nothing before it."
MEDIAL_INSERTION_TIP = "Go straight from one sound to the next, with nothing between them."
FINAL_INSERTION_TIP = "Stop on the word's last sound, with nothing after it."


def build_correction(canonical_phones: Sequence[str], phone_index: int, edit: PhoneEdit | None) -> Correction:
    """Describe the error at `phone_index` in `canonical_phones`. `edit` is None if the error is unidentified.

    A realised pronunciation that is a profanity is withheld, so that the page neither shows nor plays it.
    """
    tip = ARTICULATION_TIPS[strip_stress(canonical_phones[phone_index])]
    if not edit:
        return Correction(phone_index, sounded_like=None, tip=tip)
    insertion_index = None
    if edit.kind == "insertion":
        insertion_index = edit.position
        boundary_tips = {0: INITIAL_INSERTION_TIP, len(canonical_phones): FINAL_INSERTION_TIP}
        tip = boundary_tips.get(insertion_index, MEDIAL_INSERTION_TIP)

    realised_phones = edit.apply(canonical_phones)
    is_displayable = bool(realised_phones) and not is_profanity(realised_phones)
    realised_word = find_word_by_pronunciation(realised_phones) if is_displayable else None
    graphemes, example_word = SPELLING_EXAMPLES.get(edit.realised_phone, ("", ""))
    if realised_word and edit.realised_phone:
        graphemes = align_graphemes(realised_word, realised_phones)[edit.position]
        example_word = realised_word
    return Correction(
        position=phone_index,
        sounded_like=PHONES.get(edit.realised_phone, ""),
        tip=tip,
        added_at=insertion_index,
        letters=graphemes,
        example=example_word,
        heard_word=realised_word,
        heard_phones=" ".join(realised_phones) if is_displayable else None,
    )
