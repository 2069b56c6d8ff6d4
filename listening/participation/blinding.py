"""Blinding of trials and their audio, so that the browser cannot identify a system, a file or an attention check."""

import secrets
from collections.abc import Mapping
from dataclasses import replace

from sqlalchemy import Connection

from sikia.backends.audio import decode_audio
from sikia.backends.audio_files import MAX_CLIP_DURATION_S, REFERENCE_SYSTEM
from sikia.backends.errors import NotFoundError
from sikia.db.records import HeadphoneExample, HeadphoneRound, SpeechTrial, Trial, TrialRole, VolumeStep
from sikia.db.studies import find_stimulus_flac
from sikia.listening.participation.schemas import BlindTrial
from sikia.listening.stimuli.flac_padding import encode_randomised_flac, pad_flac
from sikia.listening.stimuli.signal_generation import (
    MAX_SETUP_STEP_BYTES,
    generate_huggins_pitch,
    generate_volume_chimes,
)
from sikia.listening.studies.model import Study

REFERENCE_SLOT = 0
FIRST_STIMULUS_SLOT = 1
UNKNOWN_SLOT_MESSAGE = "There is no such clip."
# Preprocessing adds edge silence, so a stored stimulus can exceed the limit on input files.
MAX_STORED_DURATION_S = 2 * MAX_CLIP_DURATION_S


def blind_trial(study: Study, trial: Trial, unplayable_play_counts: Mapping[Trial, int]) -> BlindTrial:
    """Return the description of `trial` that may be sent to the browser.

    Args:
        unplayable_play_counts: The listener's `get_unplayable_play_counts`.
    """
    settings = study.settings
    if isinstance(trial, VolumeStep | HeadphoneExample):
        return BlindTrial(step=trial.role)
    if isinstance(trial, HeadphoneRound):
        return BlindTrial(step=trial.role, questions=(settings.headphone_question.id,))
    text = study.manifest.utterances[trial.utterance].text if settings.shows_text else ""
    return BlindTrial(
        step=trial.role if trial.role is TrialRole.PRACTICE else "",
        clips=len(trial.systems),
        reference=settings.protocol.shows_reference,
        questions=tuple(question.id for question in settings.questions),
        text=" ".join(text.split()),
        is_retry=trial.is_retry,
        plays_used=unplayable_play_counts.get(replace(trial, is_retry=False), 0) if trial.is_retry else 0,
    )


def load_blinded_audio(connection: Connection, study: Study, trial: Trial, slot: int) -> bytes:
    """Return the FLAC file for one `slot` of `trial`. Raise `NotFoundError` if the trial has no such slot.

    Slots 1, 2 and so on are the stimuli in presentation order. Slot 0 is the labelled reference, if there is one.
    """
    if isinstance(trial, SpeechTrial):
        return _load_blinded_speech(connection, study, trial, slot)
    if slot != FIRST_STIMULUS_SLOT:
        raise NotFoundError(UNKNOWN_SLOT_MESSAGE)
    loudness_lufs = study.manifest.loudness_lufs
    if isinstance(trial, VolumeStep):
        return generate_volume_chimes(loudness_lufs).encode("FLAC")
    left_channel, right_channel = generate_huggins_pitch(trial.correct_burst, secrets.randbits(32), loudness_lufs)
    return pad_flac(left_channel.encode("FLAC", right_channel), MAX_SETUP_STEP_BYTES)


def _load_blinded_speech(connection: Connection, study: Study, trial: SpeechTrial, slot: int) -> bytes:
    systems_by_slot = dict(enumerate(trial.systems, FIRST_STIMULUS_SLOT))
    if study.settings.protocol.shows_reference:
        systems_by_slot[REFERENCE_SLOT] = REFERENCE_SYSTEM
    system = systems_by_slot.get(slot)
    flac = None if system is None else find_stimulus_flac(connection, study.id, system, trial.utterance)
    if not flac:
        raise NotFoundError(UNKNOWN_SLOT_MESSAGE)
    # MUSHRA's labelled reference and the X of ABX duplicate another stimulus of the trial. Identical frames or padding
    # would reveal which one, so these two are re-encoded.
    other_systems = trial.systems if slot == REFERENCE_SLOT else trial.systems[: slot - FIRST_STIMULUS_SLOT]
    if system in other_systems:
        return encode_randomised_flac(decode_audio(flac, "The clip", MAX_STORED_DURATION_S))
    return pad_flac(flac, study.manifest.utterances[trial.utterance].flac_size_bytes)
