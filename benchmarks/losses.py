"""Time and peak memory of the focal family, forward and backward, as ratios to ``cross_entropy``.

Exits 1 if a ratio is above the bound.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import accumulate

import torch
from torch import Tensor
from torch.profiler import ProfilerActivity, profile

from arc_losses import functional

VOCABULARY = 151_936
BOUND = 1.5

Loss = Callable[[Tensor, Tensor], Tensor]

LOSSES: dict[str, Loss] = {
    "cross_entropy": torch.nn.functional.cross_entropy,
    "focal": functional.focal_loss,
    "dual focal": functional.dual_focal_loss,
    "dual focal, largest_below": partial(functional.dual_focal_loss, competitor="largest_below"),
    "wrong-token": partial(functional.wrong_token_loss, progress=0.5),
}


def seconds(loss: Loss, logits: Tensor, target: Tensor) -> float:
    start = time.perf_counter()
    torch.autograd.grad(loss(logits, target), logits)
    return time.perf_counter() - start


def peak_bytes(loss: Loss, logits: Tensor, target: Tensor) -> int:
    """The most that torch's allocator holds at once, counting the gradient but not the logits."""
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True, acc_events=True) as profiler:
        torch.autograd.grad(loss(logits, target), logits)
    events = [event for event in profiler.profiler.kineto_results.events() if event.name() == "[memory]"]
    return max(accumulate(event.nbytes() for event in sorted(events, key=lambda event: event.start_ns())))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=128)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--dtype", choices=["float32", "bfloat16", "float16"], default="float32")
    options = parser.parse_args()

    generator = torch.Generator().manual_seed(0)
    logits = 2 * torch.randn(options.tokens, VOCABULARY, generator=generator)
    logits = logits.to(getattr(torch, options.dtype)).requires_grad_()
    target = torch.randint(VOCABULARY, (options.tokens,), generator=generator)
    target[::8] = -100

    # Measuring memory first also warms each loss up. Taking turns spreads the machine's drift over all.
    memory = {name: peak_bytes(loss, logits, target) for name, loss in LOSSES.items()}
    rounds = [
        {name: seconds(loss, logits, target) for name, loss in LOSSES.items()} for _ in range(options.rounds)
    ]

    print(f"{options.tokens} × {VOCABULARY} {options.dtype} logits, {torch.get_num_threads()} thread(s)")
    print(f"{'':28}{'time':>6}{'memory':>8}")
    worst = 0.0
    for name in LOSSES:
        time_ratio = statistics.median(times[name] / times["cross_entropy"] for times in rounds)
        memory_ratio = memory[name] / memory["cross_entropy"]
        print(f"{name:28}{time_ratio:6.2f}{memory_ratio:8.2f}")
        worst = max(worst, time_ratio, memory_ratio)
    return int(worst > BOUND)


if __name__ == "__main__":
    sys.exit(main())
