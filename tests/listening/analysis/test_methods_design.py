"""Each claim of the methods section about a study's design is compared with the trials that its listeners received."""

import io
import json
import re
import shutil
import subprocess
from collections import Counter
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest
import soundfile
from deno import find_deno_bin

from sikia.backends.audio import Audio
from sikia.backends.audio_files import REFERENCE_SYSTEM
from sikia.db.database import Database
from sikia.db.records import TrialRole
from sikia.listening.analysis.methods.design import describe_procedure, describe_stimuli, describe_task
from sikia.listening.analysis.responses import load_study_responses
from sikia.listening.participation.schemas import AnswerRequest
from sikia.listening.participation.service import get_trial_audio, submit_answer
from sikia.listening.participation.study_info import get_study_info
from sikia.listening.participation.trial_assignment import assign_trials
from sikia.listening.studies.protocols import PROTOCOLS
from sikia.ui.server.js_bundler import JS_DIRECTORY
from tests.helpers.factories import (
    SYSTEMS,
    create_study_from_clips,
    create_tone_study,
    generate_tone,
    get_link_code,
    get_listener_trials,
    join_new_listener,
    write_clips,
)
from tests.helpers.released_databases import open_released_database

UTTERANCE_COUNT = 4
TWO_SYSTEMS = SYSTEMS[:2]
WITH_REFERENCE = (*TWO_SYSTEMS, REFERENCE_SYSTEM)
ALL_UNCOUNTED_TRIALS = {
    "practice": 1,
    "attention_checks": 1,
    "repeats": 1,
    "volume_step": True,
    "headphone_check": True,
}
TWO_CHOICE_QUESTION = {"id": "source", "text": "Who is speaking?", "labels": ["A machine", "A person"]}
# By test id: the systems, the settings and the expected title.
DESIGNS = {
    "mos": (TWO_SYSTEMS, {}, "absolute category rating (MOS)"),
    "yes-no": (SYSTEMS[:1], {"questions": ["accent"], "trials": 3, "practice": 0, "threshold": 0.8}, "yes/no"),
    "two-choice": (WITH_REFERENCE, {"questions": [TWO_CHOICE_QUESTION], "show_text": True}, "two-choice"),
    "checks": (
        TWO_SYSTEMS,
        {"questions": ["rhythm", "accent"], "most_plays": 3, **ALL_UNCOUNTED_TRIALS},
        "absolute category rating (MOS) and yes/no",
    ),
    "repeat-sentences": (TWO_SYSTEMS, {"repeat_sentences": True, "seed": 7}, "absolute category rating (MOS)"),
    "similarity": (WITH_REFERENCE, {"test": "similarity"}, "speaker similarity"),
    "preference": (SYSTEMS[:3], {"test": "preference"}, "paired preference"),
    "cmos": (TWO_SYSTEMS, {"test": "cmos"}, "comparative rating (CMOS)"),
    "mushra": (WITH_REFERENCE, {"test": "mushra"}, "MUSHRA (ITU-R BS.1534)"),
    "mushra-limited-plays": (WITH_REFERENCE, {"test": "mushra", "most_plays": 1, "practice": 2}, "MUSHRA-like"),
    "sliders": (WITH_REFERENCE, {"test": "sliders"}, "side-by-side rating"),
    "abx": (TWO_SYSTEMS, {"test": "abx"}, "ABX discrimination"),
    "xab": (WITH_REFERENCE, {"test": "xab"}, "closeness to a reference (XAB)"),
    "words": (TWO_SYSTEMS, {"test": "words"}, "word-marking"),
    "transcription": (TWO_SYSTEMS, {"test": "transcription"}, "transcription"),
}
LISTENER_COUNT = 3


def describe_design(responses):
    return " ".join([*describe_task(responses), *describe_stimuli(responses), *describe_procedure(responses)])


def select_trials(trials, role):
    return [trial for trial in trials if trial.role is role]


def parse_count(noun, text):
    """Return the number before `noun` in `text`, or 0 if there is none."""
    match = re.search(rf"(\d+) {noun}", text)
    return int(match[1]) if match else 0


@pytest.fixture(scope="module")
def designs(tmp_path_factory, sqlite_template_path):
    """By key of `DESIGNS`: a study's description, with what the server sent to its first listeners."""
    directory = tmp_path_factory.mktemp("designs")
    clip_directories = {
        systems: write_clips(directory / "-".join(systems), systems, UTTERANCE_COUNT)
        for systems in {systems for systems, _, _ in DESIGNS.values()}
    }
    designs = {}
    with (
        pytest.MonkeyPatch.context() as monkeypatch,
        closing(Database(directory / shutil.copy(sqlite_template_path, directory))) as database,
    ):
        monkeypatch.setenv("SIKIA_DATA", str(directory))
        for name, (systems, settings, _) in DESIGNS.items():
            study = create_study_from_clips(database, clip_directories[systems], name, planned_listeners=0, **settings)
            code = get_link_code(database, study)
            sessions = [join_new_listener(database, code) for _ in range(LISTENER_COUNT)]
            trial_lists = [get_listener_trials(database, study, session.token) for session in sessions]
            last_position = len(trial_lists[0]) - 1
            responses = load_study_responses(database, name)
            designs[name] = SimpleNamespace(
                name=name,
                responses=responses,
                text=describe_design(responses),
                trials=trial_lists[0],
                test_trial_lists=[select_trials(trials, TrialRole.TEST) for trials in trial_lists],
                blind_trial=sessions[0].trials[last_position],
                study_info=get_study_info(database, code, ["en"]),
                flac=get_trial_audio(database, code, sessions[0].token, last_position, slot=1),
            )
    return designs


@pytest.fixture(params=DESIGNS)
def design(request, designs):
    return designs[request.param]


def test_designs_cover_every_protocol():
    assert {settings.get("test", "mos") for _, settings, _ in DESIGNS.values()} == set(PROTOCOLS)


def test_first_sentence_gives_title_and_counts_systems_without_reference(design):
    systems, _, title = DESIGNS[design.name]
    expected_sources = {
        SYSTEMS[:1]: "1 system",
        TWO_SYSTEMS: "2 systems",
        SYSTEMS[:3]: "3 systems",
        WITH_REFERENCE: "2 systems and reference recordings",
    }[systems]
    assert design.text.startswith(f"We ran an online {title} test with {expected_sources}, on 4 utterances.")


def test_trial_description_matches_page(design):
    text, blind_trial = design.text, design.blind_trial
    presented = re.search(r"Each trial presented (.*?)\. ", text)[1]
    clip_count = {"one clip": 1, "two clip": 3 if "X" in presented else 2}.get(presented[:8])
    assert clip_count == blind_trial.clips or (clip_count is None and "sliders from 0 to 100" in text)
    assert bool(re.search("(the|its) labelled reference", presented)) == blind_trial.reference
    assert ("were shown the text" in text) == bool(blind_trial.text)


def test_questions_are_quoted_as_on_page(design):
    for question_id in design.blind_trial.questions:
        question = design.study_info.questions[question_id]
        quotation = re.search(rf"“{re.escape(question.text)}”( \(.*?\))?", design.text)[0]
        assert all(label in quotation for label in question.labels[:1] + question.labels[-1:])


def test_threshold_is_stated_only_when_set(design):
    assert ("A threshold of 80% yes answers was fixed before" in design.text) == (design.name == "yes-no")


def test_trial_counts_match_assignment(design):
    nouns = {
        TrialRole.TEST: "test trial",
        TrialRole.PRACTICE: "uncounted practice trial",
        TrialRole.ATTENTION: "attention check",
        TrialRole.REPEAT: "repeat",
        TrialRole.HEADPHONES: "rounds",
    }
    stated_counts = {role: parse_count(noun, design.text) for role, noun in nouns.items()}
    assert stated_counts == {role: len(select_trials(design.trials, role)) for role in nouns}


def test_volume_step_is_claimed_only_when_assigned(design):
    assert ("set the volume" in design.text) == bool(select_trials(design.trials, TrialRole.VOLUME))


def test_practice_material_matches_assignment(design):
    practice_ids = {trial.utterance for trial in select_trials(design.trials, TrialRole.PRACTICE)}
    test_ids = {trial.utterance for trial in design.test_trial_lists[0]}
    assert ("from other utterances" in design.text) == bool(practice_ids - test_ids)
    assert ("from one of their utterances" in design.text) == bool(practice_ids & test_ids)


def test_distinct_utterances_are_claimed_only_when_assigned(design):
    utterance_ids = [trial.utterance for trial in design.test_trial_lists[0]]
    assert ("a different utterance in each" in design.text) == (len(set(utterance_ids)) == len(utterance_ids))


def test_latin_square_is_claimed_only_when_listeners_hear_different_conditions_of_utterance(design):
    def get_cells(trials):
        is_multi_stimulus = "sliders" in design.text
        return {(trial.utterance, frozenset(trial.systems) if is_multi_stimulus else trial.systems) for trial in trials}

    cells = set().union(*map(get_cells, design.test_trial_lists))
    has_rotation = len(cells) > len({utterance_id for utterance_id, _ in cells})
    trials = design.test_trial_lists[0]
    has_distinct_utterances = len({trial.utterance for trial in trials}) == len(trials)
    assert ("Latin square" in design.text) == (has_rotation and has_distinct_utterances)


@pytest.mark.parametrize(
    ("name", "expected_claim", "expected_counts"),
    [
        ("mos", "each system equally often", [2, 2]),
        ("repeat-sentences", "each system equally often", [4, 4]),
        ("two-choice", "each system as evenly as the design allowed", [1, 1, 2]),
        ("cmos", "each ordered pair equally often", [2, 2]),
        ("preference", "each ordered pair at most once, out of 6", [1, 1, 1, 1]),
        ("abx", "each combination of A, B and X equally often", [1, 1, 1, 1]),
    ],
)
def test_balance_claim_matches_assignment(designs, name, expected_claim, expected_counts):
    assert expected_claim in designs[name].text
    for trials in designs[name].test_trial_lists:
        assert sorted(Counter(trial.systems for trial in trials).values()) == expected_counts


def test_block_randomisation_claim_matches_assignment(designs):
    design = designs["repeat-sentences"]
    assert "their own block-randomised order" in design.text
    assert len(set(map(tuple, design.test_trial_lists))) == LISTENER_COUNT
    for trials in design.test_trial_lists:
        assert all(first.systems != second.systems for first, second in zip(trials[::2], trials[1::2], strict=True))


def test_slider_order_claim_matches_assignment(designs):
    design = designs["mushra"]
    assert "in random order, every system's clip, a hidden copy of the reference, and anchors" in design.text
    assert "low-pass filtered at 3.5 and 7 kHz" in design.text
    orders = {trial.systems for trials in design.test_trial_lists for trial in trials}
    assert len(orders) > 1
    assert set(map(frozenset, orders)) == {frozenset([*WITH_REFERENCE, "(anchor 3.5 kHz)", "(anchor 7 kHz)"])}


def test_stated_seed_reproduces_first_assignment(designs):
    design = designs["repeat-sentences"]
    study = design.responses.study
    stated_seed = int(re.search(r"\(seed (\d+)\)", design.text)[1])
    for seed, is_reproduced in [(stated_seed, True), (stated_seed + 1, False)]:
        seeded_study = replace(study, settings=study.settings.model_copy(update={"seed": seed}))
        assert (assign_trials(seeded_study, {}, 0, []) == design.trials) == is_reproduced


def test_play_limit_matches_page(design):
    expected_claim = {
        None: "replayed without limit",
        1: "played at most once",
        2: "played at most 2 times",
        3: "played at most 3 times",
    }[design.study_info.most_plays]
    assert expected_claim in design.text
    assert ("or had no plays left" in design.text) == bool(design.study_info.most_plays)


def test_unlock_rule_matches_javascript(designs):
    stated_fraction = int(re.search(r"at least (\d+)% of its duration", designs["transcription"].text)[1]) / 100
    # The played fraction, the play count and the play limit.
    cases = [[stated_fraction, 1, None], [stated_fraction - 0.001, 1, None], [0.1, 1, 2], [0.1, 2, 2]]
    script = f"""
        import {{ TrialPlayback }} from "{(JS_DIRECTORY / "listening-test" / "trial-playback.js").as_uri()}";
        console.log(JSON.stringify({json.dumps(cases)}.map(([fraction, playCount, maxPlayCount]) => {{
          const draft = {{ plays: {{ 1: playCount }}, shares: {{ 1: fraction }} }};
          return new TrialPlayback(null, maxPlayCount, false, draft).isPlaybackComplete(1);
        }})));
    """
    output = subprocess.check_output([find_deno_bin(), "eval", "--no-config", script])
    assert json.loads(output) == [True, False, False, True]


def test_audio_format_matches_served_clip(designs):
    design = designs["mos"]
    assert "normalised to -23.0 LUFS (ITU-R BS.1770) and delivered as 16-bit mono FLAC at 16 kHz." in design.text
    header = soundfile.info(io.BytesIO(design.flac))
    assert (header.format, header.subtype, header.channels, header.samplerate) == ("FLAC", "PCM_16", 1, 16_000)
    audio = Audio(*soundfile.read(io.BytesIO(design.flac), dtype="float32"))
    assert audio.loudness_lufs == pytest.approx(-23, abs=0.05)


def describe_narrowband_reference_study(database, directory, test, reference_count):
    clip_directory = write_clips(directory / "clips", SYSTEMS[:1], sentence_count=2)
    (clip_directory / REFERENCE_SYSTEM).mkdir()
    for index in range(reference_count):
        generate_tone(400 + index, sample_rate=11_025).save(clip_directory / f"reference/sentencezq{index:02}.wav")
    study = create_study_from_clips(database, clip_directory, test=test, planned_listeners=0)
    return describe_design(load_study_responses(database, study.name))


def test_mushra_does_not_cite_standard_when_anchor_is_left_out(database, tmp_path):
    text = describe_narrowband_reference_study(database, tmp_path, "mushra", reference_count=2)
    assert "BS.1534" not in text
    assert "an anchor low-pass filtered at 3.5 kHz. The 7 kHz anchor was left out" in text


def test_partial_reference_and_original_sample_rates_are_stated(database, tmp_path):
    text = describe_narrowband_reference_study(database, tmp_path, "mos", reference_count=1)
    assert "The reference recordings covered 1 of the utterances." in text
    assert "Their original sample rates were 11.025 and 16 kHz." in text


def test_mushra_of_format_0001_claims_no_training(data_directory):
    with closing(open_released_database("0001", data_directory)) as database:
        text = describe_design(load_study_responses(database, "mushra"))
    assert "There were no practice trials." in text
    assert "BS.1534" not in text


def test_unplayable_trials_are_counted_with_their_retries(database, tmp_path):
    study, code = create_tone_study(database, tmp_path, sentence_count=5, planned_listeners=0)
    token = join_new_listener(database, code).token
    # Positions 5 and 6 are the retries of positions 0 and 1.
    for position in range(7):
        answer = AnswerRequest(unplayable=position in (0, 1, 5), responses={"naturalness": 3})
        submit_answer(database, code, token, position, answer)
    text = describe_design(load_study_responses(database, study.name))
    assert "reported 2 test trials as unplayable, and rated 1 of these at a second attempt" in text


def test_voice_provenance_omits_paths_and_addresses(designs):
    provenance = {
        "system": "ours",
        "rate_hz": 16_000,
        "voice": "ours",
        "engine": "orpheus",
        "licence": "MIT",
        "seed": 3.0,
        "weights": "ab12",
        "settings": "temperature 0.6, base ../amina/base, snac C:\\models, model http://lab.example, speaker tara",
    }
    clips = pd.DataFrame([provenance | {"front_end": front_end} for front_end in ("sikia 0.1.0", "given IPA")])
    assert describe_stimuli(replace(designs["mos"].responses, clips=clips))[-1] == (
        "ours was rendered by the orpheus engine (licence: MIT; weights ab12), from sikia 0.1.0 or given IPA, with "
        "seed 3, temperature 0.6, speaker tara."
    )
