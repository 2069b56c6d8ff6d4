"""The built-in voices: Kokoro-82M, a StyleTTS 2 model, with a streaming iSTFTNet vocoder."""
