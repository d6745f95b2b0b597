from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

import arc_tasks
from arc_tasks import Example, Task
from compressarc.conditioned import HintedTask, Settings, Training
from compressarc.conditioned.attributes import telling_attributes
from compressarc.conditioned.model import ConditionedModel as Model
from compressarc.conditioned.overlays import overlays
from compressarc.conditioned.parts import regions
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


def with_object(size, place, seed):
    """A 12 by 12 grid with one object of this size, and a speck."""
    whole = np.zeros((12, 12), int)
    whole[place : place + size[0], 2 : 2 + size[1]] = np.random.default_rng(seed).integers(1, 4, size)
    whole[11 - seed, 11] = 5
    return whole


def test_a_size_may_be_an_object_s_and_its_crop_is_laid_over_the_output():
    sizes = [(2, 5), (4, 3), (3, 3), (6, 2)]
    inputs = [with_object(size, n, n) for n, size in enumerate(sizes)]
    outputs = [x[n : n + h, 2 : 2 + w] for n, (x, (h, w)) in enumerate(zip(inputs, sizes, strict=True))]
    task = Task("made", tuple(map(Example, map(grid, inputs[:3]), map(grid, outputs))), (grid(inputs[3]),))
    assert output_sizes(task) == ((6, 2),)
    [layer] = overlays(inputs, outputs[:3], sizes, 0)
    assert grid(layer[3]) == grid(outputs[3])


COPIES = {
    "turned": np.rot90,
    "flipped": np.flipud,
    "scaled": lambda x: x.repeat(2, 0).repeat(3, 1),
    "mirrored": lambda x: np.hstack([x[:, ::-1], x]),
    "mosaic": lambda x: np.block([[x, np.rot90(x, 3)], [np.rot90(x), np.rot90(x, 2)]]),
    "last rows": lambda x: x[-2:],
}


@hypothesis_settings(derandomize=True, max_examples=30, deadline=None)
@given(st.sampled_from(sorted(COPIES)), st.integers(0, 999), st.integers(3, 7))
def test_the_overlay_that_gives_the_demonstrations_gives_the_test(rule, seed, side):
    random = np.random.default_rng(seed)
    inputs = [random.integers(0, 6, (n, n)) for n in (3, 5, 4, side)]
    outputs = list(map(COPIES[rule], inputs))
    [layer] = overlays(inputs, outputs[:3], [each.shape for each in outputs], 0)
    assert grid(layer[3]) == grid(outputs[3])


def test_panels_are_given_though_none_alone_says_anything_and_noise_gets_no_overlay():
    random = np.random.default_rng(0)
    inputs = list(random.integers(0, 2, (4, 4, 14)))
    outputs = [x[:, :4] ^ x[:, 5:9] ^ x[:, 10:] for x in inputs[:3]]
    given = [grid(layer[3]) for layer in overlays(inputs, outputs, [(4, 4)] * 4, 0)]
    assert given == [grid(inputs[3][:, left : left + 4]) for left in (0, 5, 10)]
    assert overlays(inputs, list(random.integers(0, 2, (3, 4, 14))), [(4, 14)] * 4, 0) == []


@pytest.mark.parametrize("seed", range(3))
def test_an_attribute_is_given_only_if_it_says_what_changes(seed):
    random = np.random.default_rng(seed)
    inputs = [(random.random((14, 14)) < 0.3).astype(int) for _ in range(4)]
    pairs = [(x > 0) & (np.bincount(regions(x).ravel())[regions(x)] == 2) for x in inputs]
    masks = telling_attributes(inputs, [x + pair for x, pair in zip(inputs[:3], pairs, strict=False)], 0)
    assert grid(masks[0][3] & (inputs[3] > 0)) == grid(pairs[3])
    noise = [x + x * random.integers(0, 2, x.shape) for x in inputs[:3]]
    assert telling_attributes(inputs, noise, 0) == []


@hypothesis_settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 5), st.integers(1, 5)), min_size=2, max_size=4), st.data())
def test_any_small_task_has_a_finite_loss_and_gradient(sizes, data):
    colours = data.draw(st.sampled_from([(1,), (0, 0, 0, 3), tuple(range(10))]))
    rule = data.draw(st.sampled_from([lambda x: x % 2 + 1, lambda x: x.T + (x.T == 0), lambda x: [[4]]]))
    model = Model(task_of(rule, sizes, colours)[0], Settings(layers=1))
    theta = model.initial_parameters(seed=0).requires_grad_()
    model(theta, model.noise(theta, seed=0, step=0), 0).loss.backward()
    assert theta.grad.isfinite().all()


def test_a_run_stops_once_it_has_settled_however_it_is_split():
    task, answer = task_of(np.flipud, [(3, 3)] * 4)
    unbroken, split, never = (Training(task, Settings(layers=1, stop_share=s)) for s in (0.85, 0.85, 1.0))
    unbroken.advance(400)
    for steps in range(7, 200, 7):
        split.advance(steps)
    never.advance(unbroken.updates + 25)
    assert unbroken.updates == split.updates == never.updates - 25 < 150
    assert unbroken.prediction == split.prediction
    assert unbroken.prediction.solves([answer], within=1)
    assert [run.prediction.evidence["settled"] for run in (unbroken, never)] == [True, False]


def test_a_run_whose_demonstrations_are_wrong_goes_on_whatever_its_vote():
    task, _ = task_of(lambda x: x, [(3, 3)] * 2)
    clash = Example(task.demonstrations[0].input, grid(np.ones((3, 3), int)))
    run = Training(
        replace(task, demonstrations=(*task.demonstrations, clash)), Settings(layers=1, stop_share=0.0)
    )
    run.advance(65)
    assert run.updates == 65
    assert run.prediction.evidence["wrong cells"] > 0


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
    runs = [Training(each, Settings(layers=1, overlays=False)) for each in (task, hinted)]
    for run in runs:
        run.advance(100)
    assert [run.prediction.solves([answer]) for run in runs] == [False, True]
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
