"""Downloads and converts the models that several test modules share, so that no two workers do it at once.

scripts/test.py runs this while the linters run.
"""

import os
import tempfile

import sikia
from sikia.backends.asr.loader import load_recogniser
from sikia.backends.config import Config

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as data_directory:
        os.environ["SIKIA_DATA"] = data_directory
        sikia.score("street", sikia.speak("street", "en"))
        load_recogniser("openai/whisper-tiny", "en", Config.from_environment().models)
