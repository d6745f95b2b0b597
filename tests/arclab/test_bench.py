import json

import pytest

import arc_tasks
import compressarc
from arc_tasks import Example, Task
from arclab import bench


@pytest.mark.parametrize("backend", ["fused", "torch"])
def test_a_measurement_covers_every_step_of_a_layer(backend):
    task = Task("tiny", (Example(((1, 0),), ((0, 1),)),), (((1, 1),),))
    measurement = bench.measure(task, backend, "cpu", seconds=0.0)
    assert " ".join(measurement["breakdown_seconds"]) == (
        "decode share_up softmax cummax shift direction_share nonlinear share_down norm heads reconstruction"
    )
    assert measurement["gflops"] == pytest.approx(
        measurement["steps_per_second"] * compressarc.step_flops(task) / 1e9
    )


def test_the_median_task_takes_about_a_gigaflop_a_step():
    assert compressarc.step_flops(arc_tasks.load("0962bcdd")) == pytest.approx(1.15e9, rel=0.1)


def test_the_command_prints_its_figures(arclab, tiny_file):
    [measurement] = json.loads(arclab("bench", tiny_file, "--backend", "fused", "--json").out)
    assert (measurement["task"], measurement["backend"]) == ("tiny", "fused")
    assert min(measurement[name] for name in ("steps_per_second", "gflops", "peak_memory_mb")) > 0


def test_an_all_black_task_is_refused(arclab, tiny_file):
    tiny_file.write_text('{"train": [{"input": [[0]], "output": [[0]]}], "test": [{"input": [[0]]}]}')
    result = arclab("bench", tiny_file)
    assert (result.status, result.err) == (
        2,
        "arclab: task 'tiny' is all black, so it has no model to time\n",
    )
