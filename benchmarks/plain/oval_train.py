"""The default oval model with pandas and torch, and its scores on held-out blocks.

    python oval_train.py BOUNDARY_LIST OMNI_LIST OUT

The networks are as many and as large as magcat's, and take as many steps. It does less than
magcat: it keeps each ensemble instead of fitting one network to it, calibrates one band for all
gaps and ages, and leaves out the frames' jitter.
"""

import sys

import numpy as np
import pandas as pd
import torch
from oval_inputs import NAMES, driver_table, open_parts, read_frames
from torch import nn

FOLDS, BATCH = 4, 256
WINDOWS = (120, 60, 30, 21, 15, 13, 11, 9, 7, 5, 3, 1)
# Examples a frame, longest lead in minutes, epochs, width, learning rate, decay, dropout, noise
REGIMENS = {
    "alone": (1, None, 6, 128, 4e-3, 0.7, 0.25, 0.08),
    "next": (1.5, 0, 11, 64, 3e-3, 0.2, 0, 1.0),
    "later": (3, 120, 5, 64, 1.5e-3, 0.5, 0.2, 0.8),
}
ANGLE = 2 * np.pi * np.arange(24) / 24
BASIS = np.array([ANGLE**0, *(wave(k * ANGLE) for k in (1, 2) for wave in (np.cos, np.sin))], "f4")
QUANTILES = torch.tensor([0.5, 0.05, 0.95])[:, None, None]


class Examples:
    def __init__(self, frames, omni, mean):
        table = pd.DataFrame(driver_table(omni[NAMES]), omni.index)
        self.drivers = ((table - table.mean()) / table.std()).fillna(0)
        self.mean, departure = mean, frames - mean
        means = [departure.rolling(f"{minutes}min").mean() for minutes in WINDOWS]
        means = np.stack([each.fillna(means[0]).fillna(0) for each in means], axis=1)
        terms = means.reshape(len(frames), -1, 2, 24) @ np.linalg.pinv(BASIS)
        self.base = terms[:, WINDOWS.index(7)]
        self.history = (terms - self.base[:, None]).reshape(len(frames), -1)
        self.time = frames.index

    def pose(self, time, lead):
        """The inputs, and the curves to which a network's answer is added."""
        day = 2 * np.pi * (time.hour + time.minute / 60) / 24
        clock, base = np.c_[np.sin(day), np.cos(day)], np.tile(self.mean, (len(time), 1))
        if lead is None:
            return np.c_[self.drivers.reindex(time, method="nearest"), clock], base
        cutoff = time - pd.to_timedelta(lead, "min")
        last = np.maximum(self.time.searchsorted(cutoff) - 1, 0)
        age = np.maximum((time - self.time[last]) / pd.Timedelta("15min"), 0.1)
        ended = self.drivers.reindex(cutoff.floor("1h") - pd.Timedelta("30min")).fillna(0)
        recent = self.base[last].reshape(len(time), -1)
        inputs = np.c_[ended, clock, np.log(age), self.history[last], recent / 2]
        return inputs, base + (self.base[last] @ BASIS).reshape(len(time), -1)


def curves(network, inputs):
    return network(inputs).view(-1, 3, 2, len(BASIS)) @ torch.from_numpy(BASIS)


def descend(inputs, targets, noise, steps, width, rate, decay, dropout):
    network = nn.Sequential(
        *(nn.Linear(inputs.shape[1], width), nn.Hardswish(), nn.Dropout(dropout)),
        *(nn.Linear(width, width), nn.Hardswish(), nn.Linear(width, 6 * len(BASIS))),
    )
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=decay)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps, pct_start=0.1)
    for rows in torch.randint(len(inputs), (steps, BATCH)):
        target, given = targets[rows].view(BATCH, 1, 2, 24), inputs[rows]
        error = target.nan_to_num() - curves(network, given + noise * torch.randn_like(given))
        optimiser.zero_grad()
        (error * (QUANTILES - (error < 0).float()) * target.isfinite()).mean().backward()
        optimiser.step()
        schedule.step()
    return network.eval()


@torch.no_grad()
def answer(members, examples, time, lead):
    """The median and the band's edges as (row, 3, point), from the mean of some networks."""
    inputs, base = examples.pose(time, lead)
    found = [curves(each, torch.tensor(inputs, dtype=torch.float32)) for each in members]
    return base[:, None] + torch.stack(found).mean(dim=0).flatten(2).numpy()


def train(frames, examples):
    """Each frame's fold, and for each regimen the networks that never saw one fold."""
    hours = frames.index.floor("1h").nunique()
    fold = pd.factorize(frames.index.floor(f"{np.clip(hours // 16, 1, 144)}h"))[0] % FOLDS
    rng, networks = np.random.default_rng(0), {}
    torch.manual_seed(0)
    for name, (a_frame, longest, epochs, *settings, noise) in REGIMENS.items():
        rows = np.arange(0, len(frames), 1 / a_frame).astype(int).clip(max=len(frames) - 1)
        lead = None if longest is None else longest * rng.random(len(rows)) ** 1.5
        inputs, base = examples.pose(frames.index[rows], lead)
        x, y = (torch.tensor(a, dtype=torch.float32) for a in (inputs, frames.values[rows] - base))
        noises = noise * (torch.arange(x.shape[1]) < examples.drivers.shape[1])
        steps = max(int(epochs * len(rows) / BATCH), 250)
        parts = (torch.from_numpy(fold[rows] != held) for held in range(FOLDS))
        networks[name] = [descend(x[part], y[part], noises, steps, *settings) for part in parts]
    return fold, networks


def main(boundary_list, omni_list, out):
    frames = read_frames(boundary_list)
    examples = Examples(frames, open_parts(omni_list).to_dataframe(), frames.mean().values)
    fold, networks = train(frames, examples)
    observed, errors, stretch = frames.values, {}, {}
    for lead in (None, 0, 10, 30, 60, 120):
        members = networks["alone" if lead is None else "later" if lead else "next"]
        found = np.empty((len(frames), 3, 48))
        for held, member in enumerate(members):
            found[fold == held] = answer([member], examples, frames.index[fold == held], lead)
        error = observed - found[:, 0]
        if lead is not None:
            cutoff = frames.index - pd.Timedelta(minutes=lead, nanoseconds=1)
            error += 0 * frames.dropna().reindex(cutoff, method="ffill", tolerance="6min").values
        errors[lead] = np.nanmean(np.abs(error).reshape(-1, 2, 24), axis=(0, 2)).tolist()
        beyond = error[:, None] / (found[:, 1:] - found[:, :1])
        stretch[lead] = np.nanquantile(beyond, 0.95, axis=(0, 2)).tolist()
    weights = {name: [each.state_dict() for each in members] for name, members in networks.items()}
    torch.save({"weights": weights, "stretch": stretch, "mae": errors}, out)


if __name__ == "__main__":
    main(*sys.argv[1:])
