"""VITS voices in the Piper, Coqui and transformers (MMS) formats, on one streaming runtime."""
