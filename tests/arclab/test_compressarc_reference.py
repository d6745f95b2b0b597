import json
from pathlib import Path

import pytest
import torch

from arclab.compressarc_reference import checks
from compressarc.builds import vector_paths

FOLDER = Path(__file__).parents[1] / "reference" / "compressarc"
NAMES = sorted(file.stem for file in FOLDER.glob("*.json"))


def document(name):
    return json.loads((FOLDER / f"{name}.json").read_bytes())


def failures(reference, backend, dtype=torch.float32):
    found = checks(reference, backend=backend, dtype=dtype)
    assert len(found) > 546
    return [check.name for check in found if not check.passed]


def test_every_reference_file_is_here():
    assert len(NAMES) == 8


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32], ids=str)
@pytest.mark.parametrize("name", NAMES)
def test_torch(name, dtype):
    assert failures(document(name), "torch", dtype) == []


@pytest.mark.parametrize("path", vector_paths() or ["not built"])
@pytest.mark.parametrize("name", NAMES)
def test_fused(name, path, monkeypatch):
    monkeypatch.setenv("ARCLAB_VECTOR_PATH", path)
    assert failures(document(name), "fused") == []


def test_a_wrong_figure_of_any_kind_is_caught():
    wrong = document("same_size")
    wrong["parameters"] += 1
    wrong["kl"]["ec"] *= 1.0001
    wrong["outputs"]["logits"][1] += 0.01
    wrong["stages"]["layer1.shift.edhw"][0] *= 1.001
    wrong["stages"]["layer1.shift.eh"] = [1.0, 1.0]
    wrong["reconstruction"]["200"] = float("nan")
    wrong["gradients"]["head.weight"][0] *= 1.01
    wrong["trajectory"][0]["sample"][0][0] = "7777"
    wrong["trajectory"][0]["average_score"] += 0.01
    assert set(failures(wrong, "fused")) == {
        "parameters",
        "kl.ec",
        "logits",
        "layer1.shift.edhw",
        "layer1.shift.eh",
        "reconstruction.200",
        "grad.head.weight",
        "trajectory.0.sample",
        "trajectory.0.average_score",
    }
