"""The manual's own examples of a method and of a step, as a user would save them, and `arclab compare`."""

import gc
import json
import re
import weakref
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import arc_tasks
from arc_tasks import Candidate, Prediction
from arclab import Compute, Lab, Learner, Method, RunsFailed
from arclab.methods import CompressARCMethod, make_method
from compressarc import Training

MINE = ("--method", "recolour.py:Recolour")


@pytest.fixture(autouse=True)
def files(arclab, manual_files):
    manual_files()


def test_the_manual_s_method_is_short_and_gets_all_that_ours_get(arclab, saves):
    assert len(Path("recolour.py").read_text().splitlines()) < 60
    done = arclab("solve", "0d3d703e", "0962bcdd", *MINE, "--seeds", 2, "--steps", 6)
    assert (done.status, done.err) == (0, "")
    assert "Solved 1 of 2 tasks" in done.out
    assert Path("out/0d3d703e.png").exists()
    saves.clear()
    assert arclab("solve", "0d3d703e", "0962bcdd", *MINE, "--seeds", 2, "--steps", 6) == done
    assert saves == []

    arclab("solve", "0d3d703e", *MINE, "--steps", 9)
    assert saves == [(6, 8), (8, 9)]
    arclab("solve", "0d3d703e", *MINE, "--steps", 9, "--out", "fresh")
    resumed, unbroken = (json.loads(Path(out, "results.json").read_bytes()) for out in ("out", "fresh"))
    assert resumed["tasks"]["0d3d703e"]["candidates"] == unbroken["tasks"]["0d3d703e"]["candidates"]


def test_an_error_in_it_is_given_with_its_line(arclab):
    lines = Path("recolour.py").read_text().splitlines()
    lines.insert(place := lines.index("    def step(self):") + 1, "        np.zeros(2).reshape(3)")
    Path("recolour.py").write_text("\n".join(lines))
    done = arclab("solve", "0d3d703e", *MINE)
    assert (done.status, "ValueError: cannot reshape" in done.err) == (1, True)
    assert f", line {place + 1})" in done.err


def test_it_keeps_to_a_time_limit(arclab):
    arclab("solve", "0d3d703e", *MINE, "--steps", 1)  # the worker's start
    done = arclab("solve", "0d3d703e", "0962bcdd", *MINE, "--steps", 10**7, "--time-limit", 3, "--jobs", 1)
    assert [line.split()[1] for line in done.out.splitlines()[3:5]] == ["stopped", "stopped"]


def test_an_edit_to_it_or_to_a_file_that_it_imports_is_another_run_and_a_move_is_not(arclab, saves):
    text = Path("recolour.py").read_text() + "def unused():\n    import beside\n"
    versions = [
        (text, "A = 1"),
        (text, "A = 1"),
        (text, "A = 2"),
        (f"{text}B = 1", "A = 1"),
    ]
    counts = []
    for number, (own, beside) in enumerate(versions):
        for name, content in (("recolour", own), ("beside", beside)):
            arc_tasks.write_atomically(f"{number}/{name}.py", content.encode())
        assert (
            arclab("solve", "0d3d703e", "--method", f"{number}/recolour.py:Recolour", "--steps", 1).status
            == 0
        )
        counts.append(len(saves))
    assert counts == [1, 1, 2, 3]


@dataclass(frozen=True, kw_only=True)
class Fixed(Method):
    """Gives the same grid whatever the task, and has no state."""

    grid: object = ((1,),)
    weight: float = 1.0

    def start(self, task, device):
        learner = Learner()
        learner.step = lambda: None
        learner.prediction = lambda: Prediction([[Candidate(self.grid, self.weight)]])
        return learner


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"grid": [[1], []]}, "row 1 is empty"), ({"grid": [[10]]}, "not a colour"), ({"weight": 2}, "weight")],
)
def test_a_wrong_prediction_fails_and_is_not_stored(in_process, tiny, settings, cause):
    with Lab("store", Compute(jobs=1)) as lab:
        with pytest.raises(RunsFailed, match=cause):
            lab.solve(Fixed(**settings), [tiny])
        assert not list(Path("store").glob("*/*.safetensors"))
        [result] = lab.solve(Fixed(grid=np.eye(2, dtype=int), weight=np.float32(0.5), steps=5), [tiny])
    assert (result.status, result.prediction.candidates) == ("done", ((Candidate(((1, 0), (0, 1)), 0.5),),))


def test_a_worker_holds_one_run_at_most(in_process, tiny, monkeypatch, request):
    models = []

    def build(*arguments, **options):
        assert not any(model() for model in models)
        training = Training(*arguments, **options)
        models.append(weakref.ref(training.module.model))
        return training

    monkeypatch.setattr("compressarc.Training", build)
    request.addfinalizer(gc.enable)
    gc.disable()  # so that no chance collection hides a cycle
    with Lab("store", Compute(jobs=1)) as lab:
        lab.solve(CompressARCMethod(steps=2, layers=1, sample_every=1), [tiny], seeds=2)
    assert len(models) == 2


def test_settings_are_read_from_text():
    texts = {
        "layer-steps": "published+steps.py:relu",
        "subspace": "none",
        "seed": "3",
        "kl_weight": "1e-1",
    }
    method = make_method("compressarc", texts)
    assert (method.layer_steps[-2:], len(method.layer_steps)) == (("share_down", "steps.py:relu"), 8)
    assert (method.subspace, method.seed, method.kl_weight) == (None, 3, 0.1)


def recolourings(count):
    """Tasks that the manual's method solves, and that copying the input doesn't."""
    pairs = ({"input": [[1] * (n + 1)], "output": [[2] * (n + 1)]} for n in range(count))
    Path("tasks.json").write_text(
        json.dumps({f"t{n}": {"train": [p], "test": [p]} for n, p in enumerate(pairs)})
    )


ARMS = ("--arm", f"still:method={MINE[1]},rate=0", "--arm", f"[b]$x$:method={MINE[1]}")


@pytest.mark.parametrize(("count", "verdict"), [(2, "unclear"), (6, "better")])
def test_compare_gives_a_verdict_only_on_enough_tasks(arclab, saves, count, verdict):
    recolourings(7)
    command = ("compare", "tasks.json", *ARMS, "--steps", 8, "--seeds", 2, "--smallest", count)
    done = arclab(*command)
    assert (done.status, done.err, done.out.splitlines()[4].split()[-1]) == (0, "", verdict)
    assert f"[b]$x$ won {count} tasks against still: t0, t1" in done.out
    assert Path("out/comparison.png").read_bytes().startswith(b"\x89PNG")

    saves.clear()
    still, learning = json.loads(arclab(*command, "--json").out)["arms"].values()
    assert (saves, still["solved"], learning["solved"], learning["difference"]) == ([], 0, count, 1)
    assert (learning["curve"][0], learning["curve"][-1]) == ([0, 0], [pytest.approx(learning["work"]), count])


def test_compare_reuses_the_runs_of_solve_and_takes_any_method(arclab, tiny_file, saves):
    arclab("solve", tiny_file, "--method", "compressarc", "--steps", 2)
    arms = ("published", "own:layer_steps=shift+steps.py:relu,layers=1", "given:method=conditioned,steps=1")
    done = arclab("compare", tiny_file, *(word for arm in arms for word in ("--arm", arm)), "--steps", 2)
    assert (done.status, sorted(saves)) == (0, [(0, 1), (0, 2), (0, 2)])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("tiny.json --arm a --arm a", "a name of its own"),
        ("tiny.json --arm layers=6", "a name of its own"),
        ("tiny.json --arm a:layer=6", "--arm a: compressarc has no setting 'layer'"),
        ("tiny.json --arm a:betas=0.5,0.9", "join the items of a list with +"),
        ("open.json --arm a", "name a file that has the answers"),
    ],
)
def test_compare_refuses_in_one_line(arclab, tiny_file, arguments, cause):
    Path("open.json").write_text(re.sub(r', "output": \[\[1, 1.*\]\]', "", tiny_file.read_text()))
    done = arclab("compare", *arguments.split())
    assert (done.status, done.err.count("\n"), Path("out").exists()) == (2, 1, False)
    assert cause in done.err
