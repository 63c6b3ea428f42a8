"""torch's CPU device, named `cpu:0`, runs the code that a GPU would."""

import numpy as np
import pytest
import torch

from magcat import devices
from magcat.oval.default import network


@pytest.mark.parametrize("device", ["cpu:0", *["cuda"] * torch.cuda.is_available()])
@pytest.mark.parametrize("forecast", [False, True])
def test_a_device_gives_the_same_oval(world, predict, monkeypatch, device, forecast):
    options = {"cadence": "10min", "boundaries": world.boundaries if forecast else None}
    expected = predict(**options)
    monkeypatch.delattr(network, "later_layers")
    with devices.using(device):
        found = predict(**options)
    assert np.isfinite(expected["poleward"]).any()
    np.testing.assert_array_equal(found["status"], expected["status"])
    for name in ("poleward", "equatorward", "poleward_p05", "equatorward_p95"):
        # A catalog holds 256ths of a degree, and the last bits may tip a rounding.
        np.testing.assert_allclose(found[name], expected[name], atol=1 / 256, rtol=0)
        assert np.mean(np.abs(found[name] - expected[name]) > 0) < 1e-3
