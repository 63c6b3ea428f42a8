"""The experiments' grid searches, which dask-ml spreads over the cluster."""

from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits
lazy from dask_ml.model_selection import GridSearchCV
lazy from distributed import KilledWorker

from magcat.errors import MagcatError
from magcat.oval.experiments.study import BY_TIME, RANDOM, TRAINING_SHARE, Study
from magcat.oval.experiments.trials import ERROR_GOALS, HIDDEN_SIZES, SPREADS, Arrays
from magcat.oval.methods.regressors import RbmRbf, mae
from magcat.runtime.cluster import workforce
from magcat.runtime.progress import progress_bar

SECONDS_A_ROW = 4e-5
"""Of one fit of the paper's model."""

Split = tuple[np.ndarray, ...]


def random_sweep(study: Study, splits: int) -> Arrays:
    """The MAE as (hidden size, goal, split, boundary). One fit serves every goal."""
    time = study.sample.time
    rows = [tuple(map(np.flatnonzero, study.split(RANDOM, time, k))) for k in range(splits)]
    errors = []
    with progress_bar("random splits", splits * len(HIDDEN_SIZES), "fits") as advance:
        for hidden in HIDDEN_SIZES:
            errors.append(_search(study, {"hidden": [hidden]}, rows, ERROR_GOALS))
            advance(splits)
    return {"mae": np.concatenate(errors)}


def tuning(study: Study) -> Arrays:
    """The MAE as (hidden size, spread, boundary), on the end of the training period."""
    train = np.flatnonzero(study.split(BY_TIME, study.sample.time)[0])
    validation = tuple(np.split(train, [round(TRAINING_SHARE * len(train))]))
    errors = _search(study, {"hidden": HIDDEN_SIZES, "spread": SPREADS}, [validation], (None,))
    return {"mae": errors.reshape(len(HIDDEN_SIZES), len(SPREADS), 2)}


def _search(
    study: Study, grid: dict[str, Any], splits: list[Split], goals: tuple[float | None, ...]
) -> np.ndarray:
    X, y = study.inputs(study.parameters, previous=True), study.sample.observed
    scorers = {f"{g} {side}": partial(_error, goal=g, side=side) for g in goals for side in (0, 1)}
    fits = len(splits) * np.prod([len(values) for values in grid.values()])
    with workforce() as force, threadpool_limits(1):
        client = force.client(fits * len(y) * SECONDS_A_ROW)
        search = GridSearchCV(
            RbmRbf(error_goal=goals[0], random_state=study.seed),
            grid,
            scoring=scorers,
            cv=splits,
            refit=False,
            cache_cv=False,
            scheduler=partial(_compute, client) if client else "synchronous",
        ).fit(X, y)
    found = [
        [search.cv_results_[f"split{k}_test_{s}"] for s in scorers] for k in range(len(splits))
    ]
    return np.reshape(found, (len(splits), len(goals), 2, -1)).transpose(3, 1, 0, 2)


def _compute(client: Any, graph: Any, keys: Any, **_: Any) -> Any:
    """Given the client itself, dask-ml needs it to be the default one, and retries for ever."""
    try:
        return client.get(graph, keys)
    except KilledWorker:
        raise MagcatError("a worker crashed in a search, or ran out of memory") from None


def _error(model: RbmRbf, X: np.ndarray, y: np.ndarray, goal: float | None, side: int) -> float:
    return float(mae((model.at_goal(goal) if goal else model).predict(X), y)[side])
