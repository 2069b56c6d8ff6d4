"""The listener page applies two of the server's rules offline. These tests check that both implementations agree."""

import json
import string
import subprocess
from dataclasses import asdict

import pytest
from deno import find_deno_bin

from sikia.listening.participation.eligibility import is_valid_worker_id
from sikia.listening.participation.schemas import AnswerRequest
from sikia.listening.participation.service import resume_session, submit_answer
from sikia.ui.server.js_bundler import JS_DIRECTORY
from tests.helpers.factories import SYSTEMS, create_tone_study, get_listener_trials, join_new_listener

RULES_MODULE_URL = (JS_DIRECTORY / "listening-test" / "study-rules.js").as_uri()


def call_javascript_rule(function_name, argument_lists):
    """Call a function of study-rules.js in Deno, once per argument list, and return the results."""
    script = f"""
        import {{ {function_name} as rule }} from "{RULES_MODULE_URL}";
        const argumentLists = await new Response(Deno.stdin.readable).json();
        console.log(JSON.stringify(argumentLists.map((argumentList) => rule(...argumentList))));
    """
    command = [find_deno_bin(), "eval", "--no-config", script]
    result = subprocess.run(command, input=json.dumps(argument_lists), stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(result.stdout)


def convert_trial_to_json(blind_trial):
    return json.loads(json.dumps(asdict(blind_trial)))


def test_worker_id_check_agrees_with_server():
    candidates = ["", " ", "\t\n", "5f3c9a", "නිමල්", "{{%PROLIFIC_PID%}}", "${workerId}"]
    candidates += [f"worker{character}7" for character in string.printable]

    page_results = call_javascript_rule("isValidWorkerId", [[candidate] for candidate in candidates])

    assert dict(zip(candidates, page_results, strict=True)) == {text: is_valid_worker_id(text) for text in candidates}
    assert set(page_results) == {True, False}


@pytest.mark.parametrize("are_clips_playable", [True, False])
def test_retry_insertion_agrees_with_server(database, tmp_path, are_clips_playable):
    every_trial_role = {
        "volume_step": True,
        "headphone_check": True,
        "practice": 1,
        "repeats": 1,
        "attention_checks": 1,
    }
    study, code = create_tone_study(database, tmp_path, SYSTEMS[:2], 8, duration_s=0.05, **every_trial_role)
    session = join_new_listener(database, code)
    token = session.token
    rule_arguments, server_retries = [], []

    while not session.completion:
        trial_index, trial_count = session.answered, len(session.trials)
        blind_trial = session.trials[trial_index]
        if blind_trial.step == "headphones":  # Failing the headphone check would end the session early.
            correct_burst = get_listener_trials(database, study, token)[trial_index].correct_burst
            answer = {"responses": dict.fromkeys(blind_trial.questions, correct_burst)}
        elif are_clips_playable:
            answer = {"responses": dict.fromkeys(blind_trial.questions, 3)}
        else:
            answer = {"unplayable": True, "plays": 1}
        submit_answer(database, code, token, trial_index, AnswerRequest(**answer))
        session = resume_session(database, code, token)
        rule_arguments.append([convert_trial_to_json(blind_trial), answer])
        has_new_trial = len(session.trials) > trial_count
        server_retries.append(convert_trial_to_json(session.trials[-1]) if has_new_trial else None)

    assert call_javascript_rule("getRetryTrial", rule_arguments) == server_retries
    assert any(server_retries) is not are_clips_playable
