import pytest

import arc_tasks
import compressarc
from arc_tasks import Example, InputError, Task
from arclab import bench


@pytest.mark.parametrize("backend", ["fused", "torch"])
def test_a_measurement_covers_every_step_of_a_layer(backend):
    task = Task("tiny", (Example(((1, 0),), ((0, 1),)),), (((1, 1),),))
    measurement = bench.measure(task, backend, "cpu", seconds=0.0)
    assert " ".join(measurement.breakdown_seconds) == (
        "decode share_up softmax cummax shift direction_share nonlinear share_down norm heads reconstruction"
    )
    assert measurement.gflops == pytest.approx(
        measurement.steps_per_second * compressarc.step_flops(task) / 1e9
    )


def test_the_median_task_takes_about_a_gigaflop_a_step():
    assert compressarc.step_flops(arc_tasks.load("0962bcdd")) == pytest.approx(1.15e9, rel=0.1)


def test_an_all_black_task_is_refused():
    with pytest.raises(InputError, match="'black' is all black"):
        bench.report([Task("black", (Example(((0,),), ((0,),)),), (((0,),),))])
