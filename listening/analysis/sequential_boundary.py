"""A group-sequential boundary, which holds the type I error rate at its level however often a study is analysed.

A *look* is one analysis, after a whole number of listeners. At every look up to the planned count, the z statistic is
compared with the same critical value (Pocock, 1977). Past the plan the critical value grows without bound, so that the
error rate stays within its level over an unlimited number of looks.

The crossing probability is computed by recursive numerical integration (Armitage, McPherson and Rowe, 1969), assuming
information proportional to the listener count. That is the least favourable case: variance between sentences does not
shrink with more listeners, which makes successive looks more strongly correlated and a crossing less likely.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special

from sikia.backends.errors import InputError
from sikia.listening.studies.settings import MAX_PLANNED_LISTENER_COUNT

MIN_PLANNED_LISTENER_COUNT = 2
# Earlier looks would spend the error rate where a variance estimate has too few degrees of freedom to give any power.
MIN_FIRST_LOOK = 6
MIN_FIRST_LOOK_FRACTION = 0.15
# Consecutive looks differ by one listener, or by this factor if that is more, which bounds the cost of a large study.
LOOK_GROWTH_FACTOR = 1.02
# At n listeners past a plan of N, the critical value is multiplied by sqrt(1 + OVERRUN_PENALTY * ln(n / N)).
OVERRUN_PENALTY = 2

# Numerical integration. Crossings past the horizon add at most about 1% to the probability at level 0.05.
HORIZON_FACTOR = 3
MAX_INTEGRATED_PLAN_SIZE = 50
GRID_STEP = 0.25
KERNEL_RADIUS = 6
TABULATED_CRITICAL_VALUES = np.array([0.5, 1, 1.5, 2, 2.25, 2.5, 2.75, 3, 3.5, 4, 5, 6, 7])
# The expected overshoot of a Gaussian random walk with unit steps (Siegmund, 1985).
RANDOM_WALK_OVERSHOOT = 0.5826


@dataclass(frozen=True)
class SequentialBoundary:
    """The two-sided boundary of a study that plans for `planned_count` listeners."""

    planned_count: int

    def __post_init__(self) -> None:
        count = self.planned_count
        if not (MIN_PLANNED_LISTENER_COUNT <= count <= MAX_PLANNED_LISTENER_COUNT and count == int(count)):
            raise InputError(
                f"planned_listeners must be an integer in [{MIN_PLANNED_LISTENER_COUNT}, "
                f"{MAX_PLANNED_LISTENER_COUNT}], got {count}."
            )

    @property
    def first_look(self) -> int:
        """The listener count below which nothing is tested."""
        return min(self.planned_count, max(MIN_FIRST_LOOK, math.ceil(MIN_FIRST_LOOK_FRACTION * self.planned_count)))

    def list_looks(self, listener_count: int) -> list[int]:
        """Return the listener counts of the looks up to `listener_count`. The planned count is always a look."""
        looks = []
        look = self.first_look
        while look <= listener_count:
            looks.append(look)
            next_look = max(look + 1, int(look * LOOK_GROWTH_FACTOR))
            look = min(next_look, self.planned_count) if look < self.planned_count else next_look
        return looks

    def get_overrun_factor(self, listener_count: int) -> float:
        """Return the multiplier of the critical value at `listener_count`: 1 within the plan."""
        return math.sqrt(1 + OVERRUN_PENALTY * math.log(max(1, listener_count / self.planned_count)))

    def compute_p_values(self, z_statistics: np.ndarray) -> np.ndarray:
        """Return the null probability that |z|, divided by its overrun factor, reaches each statistic at any look."""
        critical_values, equivalent_z = _tabulate_boundary(self.planned_count)
        p_values: np.ndarray = to_p_value(np.interp(z_statistics, critical_values, equivalent_z))
        return p_values

    def compute_critical_values(self, levels: np.ndarray | float) -> np.ndarray:
        """Return the critical |z| within the plan for each overall level. This is the inverse of `compute_p_values`."""
        critical_values, equivalent_z = _tabulate_boundary(self.planned_count)
        return np.asarray(np.interp(to_z_statistic(levels), equivalent_z, critical_values))


def to_z_statistic(p_values: np.ndarray | float) -> np.ndarray:
    """Convert two-sided p-values to |z|."""
    return np.asarray(-special.ndtri(np.divide(p_values, 2)))


def to_p_value(z_statistics: np.ndarray | float) -> np.ndarray:
    """Convert |z| to two-sided p-values."""
    return np.asarray(2 * special.ndtr(np.negative(z_statistics)))


@cache
def _tabulate_boundary(planned_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return critical values, and the |z| at which a single test has the same level. The relation is nearly linear."""
    # Large plans share the table of the next power of two, which is conservative by under 0.04 in |z|.
    shared_count = min(2 ** math.ceil(math.log2(planned_count)), MAX_PLANNED_LISTENER_COUNT)
    if MAX_INTEGRATED_PLAN_SIZE < planned_count < shared_count:
        return _tabulate_boundary(shared_count)
    probabilities = _integrate_crossing_probabilities(SequentialBoundary(planned_count), TABULATED_CRITICAL_VALUES)
    equivalent_z = to_z_statistic(probabilities)
    # A float64 p-value underflows near |z| = 38, so this shift extends the table over every attainable statistic.
    shift = 40
    return (
        np.array([0, *TABULATED_CRITICAL_VALUES, TABULATED_CRITICAL_VALUES[-1] + shift]),
        np.array([0, *equivalent_z, equivalent_z[-1] + shift]),
    )


def _integrate_crossing_probabilities(boundary: SequentialBoundary, critical_values: np.ndarray) -> np.ndarray:
    """Return, for each critical value, the probability that a Gaussian random walk crosses the boundary.

    The walk takes one step per listener. Its distribution on a grid is convolved with each step's, and the mass
    outside the boundary is removed and accumulated. A large plan is scaled down to `MAX_INTEGRATED_PLAN_SIZE` steps,
    with the boundary narrowed by the difference in overshoot, so that the result applies to a look at every listener.
    """
    from scipy import ndimage

    step_count = min(boundary.planned_count, MAX_INTEGRATED_PLAN_SIZE)
    listeners_per_step = boundary.planned_count / step_count
    narrowing = RANDOM_WALK_OVERSHOOT * (1 - listeners_per_step**-0.5)
    steps = range(math.floor(boundary.first_look / listeners_per_step), HORIZON_FACTOR * step_count + 1)
    # Shape (steps, critical values): the bound on the walk's absolute value.
    bounds = [
        critical_values * math.sqrt(step) * boundary.get_overrun_factor(round(step * listeners_per_step)) - narrowing
        for step in steps
    ]

    # The distribution is symmetric, so the grid covers only the absolute value, with reflection at zero.
    grid = np.arange(GRID_STEP / 2, bounds[-1].max() + KERNEL_RADIUS, GRID_STEP)
    initial_mass = np.exp(-(grid**2) / (2 * steps[0]))
    mass = np.tile(initial_mass / initial_mass.sum(), (len(critical_values), 1))
    crossing_probabilities = np.zeros(len(critical_values))
    for bound in bounds:
        outside_fractions = np.clip((grid - bound[:, None]) / GRID_STEP + 0.5, 0, 1)
        crossed_mass = mass * outside_fractions
        crossing_probabilities += crossed_mass.sum(axis=1)
        mass = ndimage.gaussian_filter1d(mass - crossed_mass, 1 / GRID_STEP, mode="reflect", truncate=KERNEL_RADIUS)
    return np.minimum(crossing_probabilities, 1)
