"""FLAC padding for blinding: a response's size, metadata and hash must not identify the system that made the audio."""

import io
import os
import secrets

import soundfile

from sikia.backends.audio import Audio

# FLAC layout (RFC 9639): the "fLaC" marker, then metadata blocks starting with STREAMINFO, then the audio frames.
# A block header is one byte for the last-block flag and the type, and three bytes for the length.
_MARKER_BYTES = 4
_BLOCK_HEADER_BYTES = 4
_STREAMINFO_END_OFFSET = 42
_FRAME_SIZE_FIELDS = slice(12, 18)
_MD5_FIELD = slice(26, 42)
_LAST_BLOCK_FLAG = 0x80
_STREAMINFO_BLOCK_TYPE = 0
_APPLICATION_BLOCK_TYPE = 2
_APPLICATION_ID = b"fill"
_MAX_BLOCK_BYTES = 2**24 - 1

# Room for a block header, the application id, and enough random bytes to make each response unique.
PADDING_OVERHEAD_BYTES = 32
MAX_LEADING_SILENCE_S = 0.02


def pad_flac(flac: bytes, size_bytes: int) -> bytes:
    """Strip the metadata of `flac`, and pad it with random bytes to `size_bytes + PADDING_OVERHEAD_BYTES`.

    The audio frames are unchanged. Tags, the encoder name, the frame sizes and the MD5 checksum are removed.
    `size_bytes` must be at least `len(flac)`.
    """
    frames = flac[_find_first_frame_offset(flac) :]
    header = bytearray(flac[:_STREAMINFO_END_OFFSET])
    header[_MARKER_BYTES] = _STREAMINFO_BLOCK_TYPE  # Clears the last-block flag.
    for field in (_FRAME_SIZE_FIELDS, _MD5_FIELD):
        header[field] = bytes(field.stop - field.start)  # FLAC defines zero as "unknown" in these fields.

    missing_bytes = size_bytes + PADDING_OVERHEAD_BYTES - len(header) - _BLOCK_HEADER_BYTES - len(frames)
    block_length = min(missing_bytes, _MAX_BLOCK_BYTES)
    block_header = bytes([_LAST_BLOCK_FLAG | _APPLICATION_BLOCK_TYPE]) + block_length.to_bytes(3)
    block_data = _APPLICATION_ID + os.urandom(block_length - len(_APPLICATION_ID))
    return bytes(header) + block_header + block_data + frames


def _find_first_frame_offset(flac: bytes) -> int:
    offset = _MARKER_BYTES
    is_last_block = False
    while not is_last_block:
        is_last_block = bool(flac[offset] & _LAST_BLOCK_FLAG)
        block_length = int.from_bytes(flac[offset + 1 : offset + _BLOCK_HEADER_BYTES])
        offset += _BLOCK_HEADER_BYTES + block_length
    return offset


def encode_randomised_flac(audio: Audio) -> bytes:
    """Encode `audio` so that neither its frames nor its size match the stored FLAC of the same audio.

    A random leading silence of up to `MAX_LEADING_SILENCE_S` shifts the frame boundaries, and the compression level is
    lower than the stored file's.
    """
    leading_silence_s = secrets.SystemRandom().uniform(0.1, 1) * MAX_LEADING_SILENCE_S
    samples = audio.pad_silence(leading_silence_s, 0).to_pcm16()
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, audio.sample_rate, "PCM_16", format="FLAC", compression_level=0)
    flac = buffer.getvalue()
    return pad_flac(flac, len(flac))
