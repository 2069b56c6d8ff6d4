"""Romanised Sinhala (Singlish): word-level language identification and transliteration to Sinhala script."""
