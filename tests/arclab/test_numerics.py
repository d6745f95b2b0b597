"""A stored run is reused while its method's version stands, so each version is held to a few numbers."""

import math
from dataclasses import fields, replace

import numpy as np
import pytest

import arc_tasks
from arc_tasks import Prediction
from arclab import RunSpec
from arclab.methods import METHODS, CompressARCMethod, EnsembleMethod
from arclab.methods.ensemble import chance, run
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


RAISE = "the method's numbers have moved: raise the version (`NUMERICS`), and record its new numbers here"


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
    ), RAISE


@pytest.mark.parametrize("change", [{"learning_rate": 0.0105}, {"seed": 9}])
@pytest.mark.parametrize("kind", KINDS)
def test_a_fingerprint_sees_a_small_change(tiny, kind, change):
    found = fingerprint(tiny, replace(KINDS[kind], **change), "auto")
    assert found != pytest.approx(FINGERPRINTS[NUMERICS][kind], rel=TOLERANCE)


def test_all_that_decides_a_run_is_in_its_key(tiny, monkeypatch):
    def key(spec, backend="torch", device="cpu"):
        return RunSpec(spec.task, spec.settings, backend=backend, device=device).key

    base = RunSpec(tiny, Settings(optimizer="es", subspace=5))
    changes = {"seed": 1, "decoder_seed": 1, "optimizer": "adam", "learning_rate": 0.1, "subspace": 6}
    changes |= {"scale_steps": True, "population": 2, "perturbation": 0.1}
    changes |= {"layers": 3, "layer_steps": ("shift",), "kl_weight": 2.0, "reconstruction_weight": 2.0}
    changes |= {"initial_capacity": 1.0, "early_steps": 0, "warmup_steps": 2, "schedule": "cosine"}
    others = [Settings(betas=(0.5, 0.5)), *(Settings(schedule="linear", schedule_steps=n) for n in (8, 9))]
    assert {*changes, "betas", "schedule_steps"} == {field.name for field in fields(Settings)}
    specs = [replace(base, settings=replace(base.settings, **{name: v})) for name, v in changes.items()]
    specs += [RunSpec(tiny, base.settings, decoder_shift=np.full(DECODER_SIZE, value)) for value in (0, 1)]
    specs += [RunSpec(tiny, settings) for settings in (Settings(), *others)]
    specs += [base, replace(base, task=replace(tiny, test_inputs=(((1,),),)))]
    keys = [*map(key, specs), key(base, backend="fused"), key(base, device="cuda")]
    assert key(RunSpec(tiny, Settings())) == key(
        RunSpec(replace(tiny, id="x"), Settings(decoder_seed=0, population=2))
    )
    assert key(RunSpec(tiny, Settings())) == key(RunSpec(tiny, Settings(layer_steps=("published",))))
    monkeypatch.setattr(CompressARCMethod, "version", (NUMERICS + 1,))
    assert len({*keys, key(base)}) == len(keys) + 1
    assert len(set(specs + specs)) == len(specs)


def searched(method):
    """The work, and the leaders' weights and lengths, on a task that is solved and on one that isn't."""
    for task in arc_tasks.load_all(["00d62c1b", "8e5a5113"]):
        (learner := method.start(task, "cpu")).advance(method.steps, math.inf)
        prediction = learner.prediction()
        ranked = chance.ranked(prediction) if isinstance(method, EnsembleMethod) else prediction
        yield sum(value for name, value in prediction.evidence.items() if "work" in name)
        yield from (x for c in ranked.candidates[0][:2] for x in (c.weight, c.evidence["bits"]))


def numbers_of(name, tiny):
    if name == "search":
        return list(searched(METHODS[name](effort=0.1)))
    if name == "ensemble":
        budgets = [EnsembleMethod().training_steps(work, share) for work, share in ((0.01, 1), (0.1, 0.3))]
        doubt = run.doubt(Prediction([], {"chance": 0.8}))
        return [*searched(EnsembleMethod(effort=0.01, network_work=0)), *budgets, doubt, run.ROUNDS]
    (learner := METHODS[name]().start(tiny, "cpu")).advance(2, math.inf)
    history = learner.training.history
    return [*history.kl, history.loss[0], history.scores[0, 0]]


NUMBERS = {
    ("conditioned", (1, 1)): [3305.703, 2708.043, 3550.589, -11.18819],
    ("search", (4,)): [0.031918, 0.967086, 12, 0.0100473, 17, 0.06848, 0.653159, 23, 0.00463724, 28],
    ("ensemble", (3, 4, 1, 1)): [
        *(0.046736, 0.986806, 12, 0.001192, 17, 0.084406, 0.768737, 23, 0.000449, 28),
        *(1200, 120, 0.375, 17),
    ],
}


@pytest.mark.parametrize("name", ["conditioned", "search", "ensemble"])
def test_a_version_s_numbers(tiny, name):
    assert numbers_of(name, tiny) == pytest.approx(NUMBERS[name, METHODS[name].version], rel=TOLERANCE), RAISE


def test_the_ensemble_s_fitted_weights_and_its_solvers_versions_are_in_its_key(tiny, monkeypatch):
    before = RunSpec(tiny, EnsembleMethod()).key
    monkeypatch.setattr(chance, "fitted", lambda weights=chance.fitted(): weights | {"exact": 1.0})  # noqa: B008
    assert RunSpec(tiny, EnsembleMethod()).key != before
    assert EnsembleMethod.version[1:] == (*METHODS["search"].version, *METHODS["conditioned"].version)
