"""Text-to-speech: the synthesis service, the voice registry and the engines (Kokoro, VITS and Orpheus)."""
