"""Sikia: Swahili and Sinhala-English text-to-speech, pronunciation scoring and listening tests."""

import os

from sikia.backends.errors import SikiaError
from sikia.ui.python_api import read, score, speak, stream, summarise

__all__ = ["SikiaError", "read", "score", "speak", "stream", "summarise"]

# ONNX Runtime starts its telemetry client on import, before any API call could disable the client.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
