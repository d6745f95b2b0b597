import subprocess
import sys

import torch

from arc_optim import generator


def test_streams_differ_in_the_32_bits_that_a_cpu_keeps():
    keys = [(s, p, t) for s in (0, 1, -1, 2**32, 2**70) for p in ("a", "b", "1/a") for t in (0, 1, 2**32)]
    assert len({tuple(torch.rand(4, generator=generator(*key)).tolist()) for key in keys}) == len(keys)


def test_another_process_gets_the_same_stream_without_loading_lightning():
    code = (
        "import sys, arc_optim as a; print(a.generator(3, 'x', 5).initial_seed(), 'lightning' in sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed.split() == [str(generator(3, "x", 5).initial_seed()), "False"]
