import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sikia.backends.pronunciation.decision import decide_verdict
from sikia.backends.pronunciation.heads import HeadOutputs
from sikia.backends.pronunciation.phone_edits import PhoneEdit

REGRESSED_SCORE_STRATEGY = st.floats(-2, 102)


@given(
    word_score=REGRESSED_SCORE_STRATEGY,
    phone_scores=st.lists(REGRESSED_SCORE_STRATEGY, min_size=1, max_size=6),
    other_word_probability=st.floats(0, 1),
    error_probability=st.floats(0, 1),
    seed=st.integers(0, 99),
)
def test_decide_verdict_keeps_verdict_scores_and_error_position_consistent(
    word_score, phone_scores, other_word_probability, error_probability, seed
):
    rng = np.random.default_rng(seed)
    edits = [PhoneEdit("insertion", len(phone_scores), "S", llr=0.0)]
    for kind in ("substitution", "insertion", "substitution"):
        edits.append(PhoneEdit(kind, int(rng.integers(len(phone_scores))), "T", llr=0.0))
    outputs = HeadOutputs(
        word_score=word_score,
        phone_scores=np.array(phone_scores),
        other_word_probability=other_word_probability,
        edits=edits,
        edit_probabilities=error_probability * rng.dirichlet(np.ones(len(edits))),
        residual_nllr=rng.uniform(0, 12),
    )

    decision = decide_verdict(outputs)

    assert all(0 <= score <= 100 for score in (decision.word_score, *decision.phone_scores))
    assert (decision.word_score >= 80) == (decision.verdict == "well said")
    assert (decision.error_position is not None) == (decision.verdict == "mistake")
    if decision.error_position is not None:
        assert decision.phone_scores[decision.error_position] < 50
    if decision.verdict == "well said":
        assert min(decision.phone_scores) >= 50
