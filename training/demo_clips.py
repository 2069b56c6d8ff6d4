"""Synthesise the stimuli of the demo listening tests, which ship in the package. Run after changing a built-in voice.

Usage: python -m training.demo_clips
"""

import sikia
from sikia.listening.studies.demo import DEMO_SENTENCES, DEMO_VOICES, get_demo_clip_path, get_demo_sentences


def main() -> None:
    for lang in DEMO_SENTENCES:
        for voice_name in DEMO_VOICES:
            for sentence in get_demo_sentences(lang):
                clip_path = get_demo_clip_path(lang, voice_name, sentence)
                clip_path.parent.mkdir(parents=True, exist_ok=True)
                sikia.speak(sentence.text, lang, voice_name).save(clip_path)


if __name__ == "__main__":
    main()
