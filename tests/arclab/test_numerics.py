"""A stored run is reused while `NUMERICS` stands. If a fingerprint moves, raise it and record new ones."""

from dataclasses import fields, replace

import numpy as np
import pytest

from arclab import RunSpec
from arclab.execution.job import Job
from compressarc import DECODER_SIZE, Settings, Training
from compressarc.settings import NUMERICS

KINDS = {
    "adam": Settings(),
    "subspace": Settings(subspace=50, scale_steps=True, seed=1, decoder_seed=2),
    "es": Settings(optimizer="es", population=4),
    "es in a subspace": Settings(optimizer="es", population=4, subspace=50, scale_steps=True),
}

FINGERPRINTS = {
    1: {
        "adam": [180008.8, 162880.0, 147606.0, 239.5536, 106277.7, -14.17206, 182404.4],
        "subspace": [180008.8, 169933.0, 161663.4, 342.0749, 2552.891, -14.35806, 183429.6],
        "es": [180008.8, 181920.0, 181991.0, 239.5536, 756.3958, -14.17206, 182404.4],
        "es in a subspace": [180008.8, 179592.6, 179685.6, 239.5536, 0.4208218, -14.17206, 182404.4],
    }
}
# Back ends and vector paths agree on these figures within 2e-5. A reconstruction after an update is no use:
# Adam's first update is the gradient's sign, even where that is all rounding, which moves it by 1e-3.
TOLERANCE = 1e-4


def fingerprint(task, settings, backend):
    training = Training(task, settings, backend=backend, device="cpu")
    untrained = training.sample(2)
    training.advance(1)
    first_gradient = training.state_dict()["exp_avg"].double().norm().item()
    training.advance(3)
    history = training.history
    return [*history.kl, history.reconstruction[0], first_gradient, history.scores[0, 0], untrained.loss]


@pytest.mark.parametrize("backend", ["fused", "torch"])
@pytest.mark.parametrize("kind", KINDS)
def test_fingerprint(tiny, kind, backend):
    assert fingerprint(tiny, KINDS[kind], backend) == pytest.approx(
        FINGERPRINTS[NUMERICS][kind], rel=TOLERANCE
    )


@pytest.mark.parametrize("change", [{"learning_rate": 0.0105}, {"seed": 9}])
@pytest.mark.parametrize("kind", KINDS)
def test_a_fingerprint_sees_a_small_change(tiny, kind, change):
    found = fingerprint(tiny, replace(KINDS[kind], **change), "auto")
    assert found != pytest.approx(FINGERPRINTS[NUMERICS][kind], rel=TOLERANCE)


def test_all_that_decides_a_run_is_in_its_key(tiny, monkeypatch):
    def key(spec, backend="torch", device="cpu"):
        return Job(replace(spec, backend=backend).method(steps=1), spec.task, device).key

    base = RunSpec(tiny, Settings(optimizer="es", subspace=5))
    changes = {"seed": 1, "decoder_seed": 1, "optimizer": "adam", "learning_rate": 0.1, "subspace": 6}
    changes |= {"scale_steps": True, "population": 2, "perturbation": 0.1}
    changes |= {"layers": 3, "layer_steps": ("shift",), "kl_weight": 2.0, "reconstruction_weight": 2.0}
    changes |= {"initial_capacity": 1.0, "early_steps": 0, "warmup_steps": 2, "schedule": "cosine"}
    others = [Settings(betas=(0.5, 0.5)), *(Settings(schedule="linear", schedule_steps=n) for n in (8, 9))]
    assert {*changes, "betas", "schedule_steps"} == {field.name for field in fields(Settings)}
    specs = [replace(base, settings=replace(base.settings, **{name: v})) for name, v in changes.items()]
    specs += [replace(base, decoder_shift=np.full(DECODER_SIZE, value)) for value in (0, 1)]
    specs += [RunSpec(tiny, settings) for settings in (Settings(), *others)]
    specs += [base, replace(base, task=replace(tiny, test_inputs=(((1,),),)))]
    keys = [*map(key, specs), key(base, backend="fused"), key(base, device="cuda")]
    assert key(RunSpec(tiny)) == key(RunSpec(replace(tiny, id="x"), Settings(decoder_seed=0, population=2)))
    assert key(RunSpec(tiny)) == key(RunSpec(tiny, Settings(layer_steps=("published",))))
    monkeypatch.setattr("arclab.methods.compressarc.NUMERICS", NUMERICS + 1)
    assert len({*keys, key(base)}) == len(keys) + 1
    assert len(set(specs + specs)) == len(specs)
