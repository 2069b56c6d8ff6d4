"""The TTS text front end: cleaning, normalisation, language identification and grapheme-to-phoneme (G2P) conversion.

The entry point is `frontend.phonemise_text`.
"""
