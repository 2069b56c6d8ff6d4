"""Test data for listening studies: tones whose pitch identifies their system, studies of them, and listeners."""

import io
import secrets

import numpy as np
import soundfile

from sikia.backends.audio import Audio
from sikia.backends.config import Config
from sikia.db.listeners import find_listener_by_token
from sikia.db.records import LinkKind, StudyState
from sikia.db.trials import list_trials
from sikia.listening.participation.schemas import AnswerRequest, JoinRequest
from sikia.listening.participation.service import join_study, submit_answer
from sikia.listening.studies.creation import create_study
from sikia.listening.studies.invitations import get_link_path
from sikia.listening.studies.settings import parse_study_settings

# The suffix "zq" occurs nowhere by chance, so a search for these names in a response finds only leaks.
SYSTEMS = ("tacotronzq", "vitszq", "piperzq", "orpheuszq")
PITCHES_HZ = dict(zip((*SYSTEMS, "reference"), (300, 500, 700, 900, 1100), strict=True))


def generate_tone(frequency_hz=300.0, duration_s=0.3, sample_rate=16_000, amplitude=0.2):
    """Return a sine tone with a smooth onset and offset."""
    times_s = np.arange(int(duration_s * sample_rate)) / sample_rate
    envelope = np.hanning(len(times_s)) ** 0.3
    return Audio((amplitude * np.sin(2 * np.pi * frequency_hz * times_s) * envelope).astype(np.float32), sample_rate)


def measure_pitch(audio_bytes):
    """Return the frequency in Hz of the spectral peak of a WAV or FLAC file."""
    samples, sample_rate = soundfile.read(io.BytesIO(audio_bytes))
    return np.abs(np.fft.rfft(samples)).argmax() * sample_rate / len(samples)


def identify_system(audio_bytes):
    """Return the system of `PITCHES_HZ` whose pitch is nearest to the file's."""
    pitch_hz = measure_pitch(audio_bytes)
    return min(PITCHES_HZ, key=lambda system: abs(PITCHES_HZ[system] - pitch_hz))


def write_clips(directory, systems=SYSTEMS[:2], sentence_count=4, duration_s=0.2, text="Watu {n} walifika"):
    """Write a subdirectory of tones per system and texts.csv, and return `directory`. `{n}` in `text` counts from 2."""
    for system in systems:
        (directory / system).mkdir(parents=True)
        for index in range(sentence_count):
            generate_tone(PITCHES_HZ[system] + index, duration_s).save(directory / system / f"sentencezq{index:02}.wav")
    rows = [
        f"sentencezq{index:02},{text.format(n=index + 2)},{'odd' if index % 2 else 'even'}"
        for index in range(sentence_count)
    ]
    (directory / "texts.csv").write_text("\n".join(["id,text,category", *rows]), encoding="utf-8")
    return directory


def get_link_code(database, study, kind=LinkKind.SHARED):
    return get_link_path(database, study, kind).removeprefix("/l/")


def create_study_from_clips(database, clip_directory, name="studyzq", state=StudyState.OPEN, **settings):
    study_settings = parse_study_settings({"clips": clip_directory, **settings})
    return create_study(Config.from_environment(), database, name, study_settings, state)


def create_tone_study(
    database,
    directory,
    systems=SYSTEMS[:2],
    sentence_count=4,
    name="studyzq",
    duration_s=0.2,
    state=StudyState.OPEN,
    **settings,
):
    """Write tones under `directory` and create a study of them. Return the study and the code of its shared link."""
    clip_directory = write_clips(directory / f"clips-{secrets.token_hex(3)}", systems, sentence_count, duration_s)
    study = create_study_from_clips(database, clip_directory, name, state, **settings)
    return study, get_link_code(database, study)


def join_new_listener(database, code, **request_fields):
    """Join with a new token and any other fields of `JoinRequest`, and return the session."""
    return join_study(database, code, JoinRequest(token=secrets.token_hex(16), **request_fields))


def get_listener_trials(database, study, token):
    """Return the listener's unblinded trials."""
    with database.open_connection() as connection:
        return list_trials(connection, find_listener_by_token(connection, study.id, token).id)


def simulate_listener(database, study, code, respond=lambda trial: 3, stop_after=None, comment="", **request_fields):
    """Join and answer `stop_after` trials (by default, all). Return the session as it was on joining.

    `respond` receives each unblinded trial, and returns one response for all questions, or a dict by question id.
    """
    session = join_new_listener(database, code, **request_fields)
    for position, trial in enumerate(get_listener_trials(database, study, session.token)[:stop_after]):
        response = respond(trial)
        question_ids = session.trials[position].questions
        responses = response if isinstance(response, dict) else dict.fromkeys(question_ids, response)
        answer = AnswerRequest(answer_id=secrets.token_hex(16), responses=responses, comment=comment)
        if submit_answer(database, code, session.token, position, answer):
            break
    return session
