"""Orpheus TTS: a Llama language model that generates the codes of the SNAC neural audio codec.

`engine` is the voice. It sends prompts to `remote_model`, a client of vLLM and llama.cpp, or to `local_model`, which
runs `batching` (continuous batching) over `frame_decoder` (constrained sampling) and `llama` (the forward pass).
`snac_decoder` turns the generated frames into a waveform.
"""
