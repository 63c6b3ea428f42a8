import numpy as np
import pytest
from safetensors.numpy import load_file, save

from magcat import MagcatError
from magcat.modelfile import ModelFile, kept_model, load_model, save_model
from support import flip_bit

WEIGHTS = np.arange(6, dtype=np.float32).reshape(2, 3).T


@pytest.fixture
def path(tmp_path):
    model = ModelFile("oval", {"w": WEIGHTS}, {"seed": 0, "leads": (2, 10)}, scores={10: 1, 2: 3})
    save_model(tmp_path / "model.safetensors", model)
    return tmp_path / "model.safetensors"


def test_a_model_is_plain_safetensors(path):
    np.testing.assert_array_equal(load_file(path)["w"], WEIGHTS)
    assert load_model(path, "oval").scores == {"10": 1, "2": 3}


def test_no_flipped_bit_changes_a_model_quietly(path):
    whole = load_model(path)
    for offset in range(path.stat().st_size):
        flip_bit(path, offset)
        try:
            found = load_model(path)
        except MagcatError:
            found = whole
        assert (found.digest, found.describe()) == (whole.digest, whole.describe())
        flip_bit(path, offset)


def test_training_keeps_or_refuses_what_is_there(path, tmp_path):
    assert kept_model(path, "oval", {"seed": 0, "leads": (2, 10)}, retrain=False)
    assert kept_model(path, "oval", {"seed": 1}, retrain=True) is None
    with pytest.raises(MagcatError, match="seed is 0, not 1"):
        kept_model(path, "oval", {"seed": 1}, retrain=False)
    with pytest.raises(MagcatError, match="model for oval"):
        kept_model(path, "regions", {}, retrain=True)
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(MagcatError, match="not a magcat model"):
        kept_model(tmp_path / "thesis.tex", "oval", {}, retrain=True)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda whole: b"",
        lambda whole: whole[:20],
        lambda whole: whole[:-1],
        lambda whole: whole + b"\n",
        lambda whole: b"version https://git-lfs.github.com/spec/v1\n",
        lambda whole: save({"w": WEIGHTS.copy()}),
        lambda whole: save({"w": WEIGHTS.copy()}, {"format": "pt"}),
    ],
)
def test_a_cut_or_foreign_file_is_refused_and_never_trained_over(path, spoil):
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(MagcatError, match=f"{path.name}: not a magcat model"):
        kept_model(path, "oval", {}, retrain=True)


def test_a_newer_format_is_refused(path):
    path.write_bytes(path.read_bytes().replace(b'"format":"1"', b'"format":"2"'))
    with pytest.raises(MagcatError, match="upgrade magcat"):
        load_model(path)
