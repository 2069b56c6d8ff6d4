"""Pronunciation scoring of English words and phrases. The entry point is `pipeline.score_recording`.

The default scorer runs these stages:

1. `endpointing` finds the speech in the recording.
2. `whisper_encoder` computes frame-level features, from which `heads` computes phone `posteriors`.
3. For a phrase, `forced_alignment` locates each word.
4. `gop` computes goodness-of-pronunciation features against each word's `canonical_pronunciation`.
5. `heads` detects mispronunciations and regresses scores, and `decision` turns both into a verdict.
6. `feedback` and `lexical_stress` add a correction and the stressed syllable.
"""
