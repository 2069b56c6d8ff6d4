from unittest.mock import Mock

import pytest

from sikia.backends.errors import ModelError
from sikia.backends.evaluation.result_cache import OptionalMetricRunner, ResultCache
from sikia.backends.evaluation.types import F0Metrics


def test_cache_get_returns_none_on_miss(tmp_path):
    assert ResultCache(tmp_path).get("key", float) is None


def test_cache_put_persists_value(tmp_path):
    ResultCache(tmp_path).put(("F0", 1), F0Metrics, F0Metrics(0.5, 12.0))
    assert ResultCache(tmp_path).get(("F0", 1), F0Metrics) == F0Metrics(0.5, 12.0)


def test_metric_runner_computes_once_per_model_version(tmp_path):
    runner = OptionalMetricRunner(ResultCache(tmp_path))
    compute = Mock(side_effect=[0.0, 2.0])
    values = [runner.run("MCD", "clip", float, compute, Mock(return_value=version)) for version in ("1", "1", "2")]
    assert values == [0.0, 0.0, 2.0]


@pytest.mark.parametrize(
    ("error", "expected_reason"),
    [(ModelError("no weights"), "no weights"), (ImportError(name="parselmouth"), "it needs parselmouth")],
)
def test_metric_runner_records_reason_and_does_not_retry(tmp_path, error, expected_reason):
    runner = OptionalMetricRunner(ResultCache(tmp_path))
    compute = Mock(side_effect=error)
    assert [runner.run("F0", clip, float, compute) for clip in ("a", "b")] == [None, None]
    assert compute.call_count == 1
    assert runner.unavailable_reasons["F0"].startswith(expected_reason)
