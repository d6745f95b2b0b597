import gc
import weakref

import pytest

from arclab import RunSpec
from arclab.compressing import stints
from arclab.compressing.records import Plan
from compressarc import Settings, Training


@pytest.mark.parametrize("optimizer", ["adam", "es"])
def test_a_worker_holds_one_run_at_most(tiny, monkeypatch, request, optimizer):
    models = []

    def alive():
        return [model() is not None for model in models]

    def build(*arguments, **options):
        assert not any(alive())
        training = Training(*arguments, **options)
        models.append(weakref.ref(training.module.model))
        return training

    def advance(seed, start, stop):
        plan = Plan(RunSpec(tiny, Settings(seed=seed, optimizer=optimizer)), "fused", "cpu", steps=2)
        assert stints.advance(plan, "cpu", start, None, stop, 100).updates == stop

    monkeypatch.setattr(stints, "Training", build)
    request.addfinalizer(gc.enable)
    gc.disable()  # so that no chance collection hides a cycle
    advance(0, 0, 1)
    advance(1, 0, 1)
    assert alive() == [False, True]
    advance(1, 1, 2)
    assert alive() == [False, False]
