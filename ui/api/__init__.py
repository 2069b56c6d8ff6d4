"""The HTTP API under /v1, which the Speak and Pronounce tabs also call. No client text or audio is written to disk."""
