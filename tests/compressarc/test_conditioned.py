from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

import arc_tasks
from arc_tasks import Example, Task
from compressarc import Model
from compressarc.conditioned import HintedTask, Settings, Training
from compressarc.conditioned.sizes import output_sizes


def grid(array):
    return tuple(map(tuple, np.asarray(array).tolist()))


def task_of(rule, sizes, colours=(0, 1, 2), seed=0):
    """Random inputs of these sizes, the last being the test, and the answer."""
    random = np.random.default_rng(seed)
    *shown, asked = (random.choice(colours, size) for size in sizes)
    return Task("made", tuple(Example(grid(x), grid(rule(x))) for x in shown), (grid(asked),)), grid(
        rule(asked)
    )


def test_the_back_ends_agree_on_values_and_gradients(any_task):
    # Without cummax, whose float32 gradient is ill-conditioned at most points.
    settings = Settings(layers=2, layer_steps=("share_up", "shift", "nonlinear", "share_down"))
    found, expected = [], []
    for backend, dtype, kept in (("fused", torch.float32, found), ("torch", torch.float64, expected)):
        model = Model(any_task, settings, backend=backend)
        theta = model.initial_parameters(seed=0).to(dtype).requires_grad_()
        loss = model(theta, model.noise(theta, seed=0, step=0), 50).loss
        kept += [loss.item(), torch.autograd.grad(loss, theta)[0].double()]
    assert found[0] == pytest.approx(expected[0], rel=2e-5)
    assert (found[1] - expected[1]).norm() <= 5e-3 * expected[1].norm()


def test_the_back_ends_agree_on_the_whole_default_model(task):
    fused, plain = (Model(task, Settings(), backend=backend) for backend in ("fused", "torch"))
    theta = fused.initial_parameters(seed=0)
    noise = fused.noise(theta, seed=0, step=0)
    assert fused(theta, noise, 0).loss.item() == pytest.approx(
        plain(theta.double(), noise, 0).loss.item(), rel=2e-5
    )


RULES = {
    "same": lambda x: x,
    "tiled": lambda x: np.tile(x, (2, 3)),
    "transposed": lambda x: x.T,
    "framed": lambda x: np.pad(x, 1),
    "fixed": lambda x: np.ones((2, 5), dtype=int),
    "one row": lambda x: x[:1],
    "squared": lambda x: np.kron(x, x) % 3,
}


@hypothesis_settings(derandomize=True, max_examples=40, deadline=None)
@given(st.sampled_from(sorted(RULES)), st.tuples(st.integers(1, 9), st.integers(1, 9)))
def test_a_size_follows_its_rule(rule, size):
    task, answer = task_of(RULES[rule], [(2, 4), (3, 7), (5, 3), size])
    assert output_sizes(task) == ((len(answer), len(answer[0])),)


def test_sizes_without_a_rule_or_past_the_limit_are_left_open():
    sizes = iter([(1, 2), (4, 1), (2, 3), (1, 1)])
    assert output_sizes(task_of(lambda x: np.ones(next(sizes), dtype=int), [(5, 5)] * 4)[0]) is None
    assert output_sizes(task_of(RULES["squared"], [(2, 2), (3, 3), (12, 12)])[0]) is None


def test_it_gives_an_answer_larger_than_any_grid_that_it_was_shown():
    task, answer = task_of(lambda x: x.repeat(2, 0).repeat(2, 1), [(2, 3), (3, 2), (3, 3), (4, 5)])
    run = Training(task, Settings(layers=1))
    run.advance(100)
    [best, *_], evidence = run.prediction.candidates[0], run.prediction.evidence
    assert (best.grid, best.evidence["fewest_wrong_cells"], evidence["wrong cells"]) == (answer, 0, 0)


def test_a_hint_is_used_and_makes_another_run():
    task, answer = task_of(lambda x: x[::-1, ::-1], [(4, 4)] * 4)
    turned = tuple(
        grid(np.array(x)[::-1, ::-1]) for x in (*(e.input for e in task.demonstrations), *task.test_inputs)
    )
    hinted = HintedTask(**vars(task), hints=(turned,))
    runs = [Training(each, Settings(layers=1)) for each in (task, hinted)]
    for run in runs:
        run.advance(100)
    assert [run.prediction.solves([answer]) for run in runs] == [False, True]
    assert runs[0].prediction.evidence["wrong cells"] > 0
    assert len({task.digest, hinted.digest, replace(hinted, output_sizes=((2, 2),)).digest}) == 3
    with pytest.raises(ValueError, match="a grid for each demonstration"):
        replace(hinted, hints=(turned[1:],))


def test_the_background_is_the_commonest_colour_and_every_colour_keeps_its_name():
    task, answer = task_of(lambda x: np.where(x == 3, 1, x), [(4, 4)] * 4, colours=(8, 8, 8, 8, 3, 0))
    run = Training(task, Settings(layers=1))
    run.advance(100)
    assert (run.module.model.puzzle.palette, run.prediction.solves([answer])) == ((8, 0, 1, 3), True)


def test_the_check_of_the_demonstrations_ignores_what_an_example_s_latents_hold(task):
    run = Training(task, Settings(layers=1, initial_capacity=0.0))
    before, model = run.module.check_demonstrations(), run.module.model
    for name, view in model.views(run.module.weights().detach()).items():
        if name.startswith("latent.e") and name.endswith(("mean", "offset")):
            view.normal_(generator=torch.Generator().manual_seed(0))
    assert run.module.check_demonstrations() == before


def test_a_resumed_run_equals_an_unbroken_one():
    task = arc_tasks.load("0d3d703e")
    unbroken, first, second = (Training(task, Settings(layers=1)) for _ in range(3))
    unbroken.advance(33)
    first.advance(12)
    second.load_state_dict(first.state_dict())
    second.advance(33)
    torch.testing.assert_close(second.state_dict(), unbroken.state_dict(), rtol=0, atol=0)
    assert second.prediction == unbroken.prediction
