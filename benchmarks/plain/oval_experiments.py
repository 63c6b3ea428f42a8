"""The experiments of Han et al. with pandas, scikit-learn and torch.

    python oval_experiments.py BOUNDARY_LIST OMNI_LIST TEST_START FRAMES SPLITS OUT

It does less than magcat: it drops frames that lack a point, fits no band but the default's, leaves
out the three published models, and cannot resume.
"""

import json
import sys
from itertools import combinations, product
from pathlib import Path

import numpy as np
import oval_train
import pandas as pd
from oval_inputs import open_parts, read_frames
from scipy.linalg import qr, solve_triangular
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neural_network import BernoulliRBM, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

IMF, JETS, WIND = ["bx", "by", "bz"], ["ae", "al", "au"], ["speed", "density", "pressure"]
ALL = [*IMF, "speed", "density", "temperature", "pressure", "electric_field", "beta", "mach"]
ALL += [*JETS, "dst", "pc"]
POINTS, SIZES, GOALS = list(range(48)), (32, 64, 96, 128), (0.5, 1, 1.5, 2, 3, 4, 6, 8)
SHARE, rng = 3000 / 3842, np.random.default_rng(0)


def paper(x, y, test, goals=(None,), hidden=32, spread=4):
    """Two RBM layers and an RBF network: its answers on reaching each goal."""
    if not x.shape[1]:
        return [np.tile(y.mean(axis=0), (len(test), 1))]
    both = MinMaxScaler(clip=True).fit(x).transform(np.vstack([x, test]))
    for _ in range(2):
        rbm = BernoulliRBM(hidden, batch_size=64, random_state=0).fit(both[: len(x)])
        both = MinMaxScaler().fit_transform(both @ rbm.components_.T)
    gamma = 1 / (spread**2 * both.var(axis=0).sum())
    design = rbf_kernel(both, rng.permutation(both[: len(x)])[:400], gamma)
    design -= design[: len(x)].mean(axis=0)
    q, r, order = qr(design[: len(x)], mode="economic", pivoting=True)
    most = min(200, len(x) // 5, (np.abs(r.diagonal()) > 1e-3 * len(x) ** 0.5).sum())
    terms = q[:, :most].T @ (y - y.mean(axis=0))
    error = y.var(axis=0).mean() - np.r_[0, (terms**2).sum(axis=1).cumsum()] / y.size
    by_validation = np.argmin(error / (1 - np.arange(most + 1) / len(x)) ** 2)
    sizes = [min((error > goal).sum(), most) if goal else by_validation for goal in goals]
    weights = [solve_triangular(r[:n, :n], terms[:n]) for n in sizes]
    return [y.mean(axis=0) + design[len(x) :, order[: len(w)]] @ w for w in weights]


def scored(found, rows):
    """The MAE of each boundary, then its interval from resampled blocks of time."""
    error = np.abs(found - frames.loc[rows.index].values).reshape(-1, 2, 24).mean(axis=2)
    blocks = pd.DataFrame(error).groupby(rows.index.floor("3h"))
    sums, counts = blocks.sum().values, blocks.count().values
    drawn = rng.multinomial(len(sums), np.full(len(sums), 1 / len(sums)), 2000)
    interval = np.quantile(drawn @ sums / (drawn @ counts), [0.025, 0.975], axis=0)
    return [error.mean(axis=0).tolist(), *interval.tolist()]


def trial(parts, columns, **settings):
    x, test = (part[columns].to_numpy(float) for part in parts)
    answers = paper(x, frames.loc[parts[0].index].values, test, **settings)
    return [scored(found, parts[1]) for found in answers]


def at_random(rows):
    train = rng.permutation(len(rows)) < SHARE * len(rows)
    return rows[train], rows[~train]


def by_time(rows):
    gap = min(pd.Timedelta("2D"), (frames.index[-1] - frames.index[0]) / 50)
    return rows[: pd.Timestamp(test_start) - gap], rows[pd.Timestamp(test_start) :]


boundary_list, omni_list, test_start, size, splits, out = sys.argv[1:]
seen, omni = read_frames(boundary_list).dropna(how="all"), open_parts(omni_list).to_dataframe()
wind = omni[ALL].reindex(seen.index.floor("1h") + pd.Timedelta("30min")).set_axis(seen.index)
results = {"correlation": wind.corr().values.tolist()}
frames = seen.dropna()
wind = wind.loc[frames.index]
previous = frames.reindex(frames.index - pd.Timedelta(1), method="ffill", tolerance="6min")
table = wind.join(previous.set_axis(frames.index)).dropna()
sample = table.sample(int(size), random_state=0).sort_index()

early = by_time(sample)[0]
validation = early[: round(SHARE * len(early))], early[round(SHARE * len(early)) :]
grid = [{"hidden": hidden, "spread": spread} for hidden, spread in product(SIZES, (1, 2, 4, 8))]
tuned = min(grid, key=lambda settings: sum(trial(validation, ALL + POINTS, **settings)[0][0]))
for hidden in SIZES:
    for n, parts in enumerate([by_time(sample), *map(at_random, [sample] * int(splits))]):
        results[f"sweep {hidden} {n}"] = trial(parts, ALL + POINTS, goals=GOALS, hidden=hidden)

for split in (by_time, at_random):
    train, test = parts = split(table)
    y = frames.loc[train.index]
    examples = oval_train.Examples(frames, omni, y.mean().values)
    networks = oval_train.train(y, examples)[1]
    found = {"persistence": test[POINTS].values}
    for name, lead in (("alone", None), ("next", 0)):
        columns = ALL + POINTS * (name == "next")
        x, unseen = train[columns].values, test[columns].values
        found[f"default {name}"] = oval_train.answer(networks[name], examples, test.index, lead)[
            :, 0
        ]
        found[f"paper {name}"] = paper(x, y.values, unseen, goals=[4])[0]
        found[f"tuned {name}"] = paper(x, y.values, unseen, **tuned)[0]
        net = MLPRegressor(hidden_layer_sizes=32, activation="tanh", random_state=0)
        net = make_pipeline(StandardScaler(), net).fit(x, y - y.mean())
        found[f"backprop {name}"] = net.predict(unseen) + y.mean().values
    for name, model in {"yang": LinearRegression(), "climatology": DummyRegressor()}.items():
        columns = [*IMF, "speed", "density", "ae"]
        found[name] = model.fit(train[columns], y).predict(test[columns])
    results[split.__name__] = {name: scored(values, test) for name, values in found.items()}

for name in ALL:
    tenth = pd.qcut(wind[name].rank(method="first"), 10, labels=False)
    means = wind[name].groupby(tenth).mean(), frames.groupby(tenth).mean()
    results[f"response {name}"] = np.polyfit(*means, 2).tolist()

groups = [[], ALL, *([name] for name in ALL), IMF, JETS, [*JETS, "pc"], WIND, [*WIND, "dst"]]
groups += [list(g) for n in (2, 3, 4) for g in combinations(["bx", "by", "speed", "dst"], n)]
cases = [(group, sample) for group in groups]
cases += [(group, sample[sign * sample.bz > 0]) for group in ([], IMF) for sign in (1, -1)]
for n, (group, rows) in enumerate(cases):
    others = [name for name in ALL if name not in group]
    randomly = map(at_random, [rows] * -(-int(splits) // 10))
    results[f"influence {n}"] = [
        *(trial(parts, group + POINTS, goals=[4]) for parts in randomly),
        *(trial(by_time(rows), columns) for columns in (group + POINTS, group, others)),
    ]
Path(out).write_text(json.dumps(results))
