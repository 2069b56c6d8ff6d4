"""Engine registration and model format detection. To add an engine, implement `base.Engine` and list it here."""

from pathlib import Path

from sikia.backends.errors import InputError
from sikia.backends.tts.base import Engine
from sikia.backends.tts.orpheus.engine import OrpheusEngine
from sikia.backends.tts.vits.coqui import CoquiEngine
from sikia.backends.tts.vits.mms import TransformersVitsEngine
from sikia.backends.tts.vits.piper import PiperEngine

# In detection order. Piper is first, because an exported .onnx file often lies beside another format's config.json.
ENGINES: dict[str, Engine] = {
    engine.name: engine for engine in (PiperEngine(), CoquiEngine(), TransformersVitsEngine(), OrpheusEngine())
}


def detect_engine(path: Path) -> Engine:
    """Return the first engine that matches the model file or directory `path`."""
    for engine in ENGINES.values():
        if engine.matches(path):
            return engine
    raise InputError(
        f"{path.name} holds no voice in a supported format ({', '.join(ENGINES)}). "
        "Expected an .onnx file with its .onnx.json, or model weights with their config.json."
    )
