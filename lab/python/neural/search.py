"""Hyperparameter searches that all stop after the same number of trainings."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from mealpy import CSA, PSO, FloatVar, SeaHO
from numpy.typing import NDArray

Point = NDArray[np.float64]
"""One coordinate from 0 to 1 for each hyperparameter."""

SWARMS = {
    "particle swarm": PSO.OriginalPSO,
    "cuckoo search": CSA.OriginalCSA,
    "sea-horse optimisation": SeaHO.OriginalSeaHO,
}
RANDOM = "random search"
POPULATION = 5


class BudgetSpentError(Exception):
    """Ends a search within a generation. The swarms try different numbers of points in each."""


def minimise(search: str, error: Callable[[Point], float], dimensions: int, budget: int, seed: int) -> Point:
    """The best of exactly `budget` points."""
    tried: list[tuple[float, Point]] = []

    def attempt(point: Point) -> float:
        if len(tried) == budget:
            raise BudgetSpentError
        tried.append((error(point), point.copy()))
        return tried[-1][0]

    if search == RANDOM:
        for point in np.random.default_rng(seed).random((budget, dimensions)):
            attempt(point)
    else:
        bounds = FloatVar(lb=[0.0] * dimensions, ub=[1.0] * dimensions)
        problem = {"obj_func": attempt, "bounds": bounds, "minmax": "min", "log_to": None}
        with suppress(BudgetSpentError):
            SWARMS[search](epoch=budget // POPULATION, pop_size=POPULATION).solve(problem, seed=seed)
    return min(tried, key=lambda trial: trial[0])[1]
