"""Check the statistics against statsmodels and sureal on real ratings, and time them against mean-opinion-score.

python -m benchmarks.statistics_comparison DATA_DIRECTORY
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from mean_opinion_score import get_ci95, get_mos
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.multitest import multipletests

import sikia
from benchmarks.helpers.timing import get_data_directory, measure_median_times
from sikia.listening.analysis.rater_reliability import fit_listener_model
from sikia.listening.analysis.summary import RatingSummary

SCALING_RATING_COUNTS = (100_000, 1_000_000)


def build_baseline(frame: pd.DataFrame) -> Callable[[], object]:
    """Return a call of mean-opinion-score. Building its listeners-by-utterances matrices is not timed."""
    matrices = [rows.pivot_table("score", "listener", "utterance").to_numpy() for _, rows in frame.groupby("system")]
    return lambda: [(get_mos(matrix), get_ci95(matrix)) for matrix in matrices]


def compare_with_statsmodels(frame: pd.DataFrame, summary: RatingSummary) -> str:
    """Describe the agreement of standard errors and Holm p-values.

    OLS with two-way clustered errors estimates the same variance, with a different small-sample correction.
    """
    standard_error_ratios = []
    for row in summary.systems.itertuples():
        system_rows = frame[frame["system"] == row.system]
        clusters = np.column_stack([pd.factorize(system_rows[column])[0] for column in ("listener", "utterance")])
        model = OLS(system_rows["score"].to_numpy(), np.ones(len(system_rows)))
        fit = model.fit(cov_type="cluster", cov_kwds={"groups": clusters})
        assert abs(fit.params[0] - row.mean) < 1e-9
        standard_error_ratios.append(row.se / fit.bse[0])
    min_ratio, median_ratio, max_ratio = np.nanpercentile(standard_error_ratios, [0, 50, 100])
    undefined_count = np.isnan(standard_error_ratios).sum()
    holm_error = np.abs(multipletests(summary.pairs["p"], method="holm")[1] - summary.pairs["p_holm"]).max()
    return (
        f"standard errors are {median_ratio:.3f} times statsmodels' ({min_ratio:.3f} to {max_ratio:.3f}; undefined "
        f"there for {undefined_count} of {len(standard_error_ratios)} systems); "
        f"Holm p-values differ by at most {holm_error:.0e}"
    )


def print_comparison(ratings_path: Path) -> None:
    frame = pd.read_csv(ratings_path)
    print(f"{ratings_path.stem}: {compare_with_statsmodels(frame, sikia.summarise(ratings_path))}")

    sureal_scores = pd.read_csv(ratings_path.parent / "expected" / ratings_path.name).set_index("system")
    _, scores = fit_listener_model(frame)
    max_error = (scores - sureal_scores["sureal_score"]).abs().max()
    print(f"  the listener model's scores differ from sureal's by at most {max_error:.0e}")

    sikia_s, baseline_s = measure_median_times(lambda: sikia.summarise(frame), build_baseline(frame), rounds=15)
    print(
        f"  {len(frame)} ratings: {sikia_s * 1e3:.1f} ms with all pairs; mean-opinion-score {baseline_s * 1e3:.0f} ms "
        f"without pairs ({baseline_s / sikia_s:.1f}x)"
    )


def generate_random_ratings(rating_count: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    level_counts = {"listener": rating_count // 100, "system": 40, "utterance": 500}
    columns = {
        column: np.char.add(column[0], rng.integers(0, level_count, rating_count).astype(str))
        for column, level_count in level_counts.items()
    }
    return pd.DataFrame(columns).assign(score=rng.integers(1, 6, rating_count))


def print_command_cost(rating_count: int) -> None:
    """Print the wall-clock time and peak memory of `sikia summarise` on `rating_count` random ratings."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        ratings_path = Path(temporary_directory) / "ratings.csv"
        generate_random_ratings(rating_count).to_csv(ratings_path, index=False)
        command = [Path(sys.executable).with_name("sikia"), "summarise", ratings_path, "--json"]
        start_time = time.perf_counter()
        _, exit_status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        elapsed_s = time.perf_counter() - start_time
    assert exit_status == 0
    print(f"sikia summarise, {rating_count:,} ratings: {elapsed_s:.1f} s, {usage.ru_maxrss / 1e3:.0f} MB")


def main() -> None:
    for ratings_path in sorted((get_data_directory() / "ratings").glob("*.csv")):
        print_comparison(ratings_path)
    for rating_count in SCALING_RATING_COUNTS:
        print_command_cost(rating_count)


if __name__ == "__main__":
    main()
