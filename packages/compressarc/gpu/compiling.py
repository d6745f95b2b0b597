"""`python -m compressarc.gpu.compiling [75 80 90]`: compiles each kernel for those GPUs, and needs none.

It reports the registers of a thread, and the bytes that didn't fit in them. It fails if any didn't.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, make_backend
from triton.runtime.jit import create_function_from_signature

import arc_tasks
from compressarc import conditioned
from compressarc.builds import interpreting
from compressarc.conditioned.model import ConditionedModel
from compressarc.gpu.launching import Launch
from compressarc.gpu.network import TritonNetwork
from compressarc.gpu.steps import TritonOptimizer

ARCHITECTURES = (75, 80, 90)


@dataclass(frozen=True)
class Usage:
    registers: int
    spilled_bytes: int
    shared_bytes: int


def launches(task: arc_tasks.Task, device: str = "cpu") -> list[Launch]:
    """Those of a conditioned step, which has every kernel. They are bound to the device's memory."""
    model = ConditionedModel(task, conditioned.Settings())
    network = TritonNetwork(model.puzzle, torch.device(device))
    return TritonOptimizer(network.plan.theta, model, network).whole_step.launches


def sources(found: list[Launch], target: GPUTarget) -> Iterator[tuple[Launch, ASTSource]]:
    """Each distinct piece of code that a GPU would compile, by the rules of Triton's own launcher."""
    backend, seen = make_backend(target), set()
    for launch in found:
        jitted: Any = launch.kernel.jitted
        bind = create_function_from_signature(jitted.signature, jitted.params, backend)
        bound, specialisation, options = bind(*launch.arguments, **launch.constants)
        if (key := (launch.kernel, str(specialisation))) not in seen:
            seen.add(key)
            _, signature, constants, attributes = jitted._pack_args(
                backend, {}, bound, specialisation, options
            )
            yield launch, ASTSource(jitted, signature, constants, attributes)


def usage(source: ASTSource, target: GPUTarget, options: dict[str, int]) -> Usage:
    compiled = triton.compile(source, target=target, options=options)
    if ".tf32" in compiled.asm["ptx"] or re.search(r"\b(atom|red)\.", compiled.asm["ptx"]):
        raise RuntimeError(f"{source.name} has a TF32 product or an atomic operation")
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder) / "kernel.cubin").write_bytes(compiled.asm["cubin"])
        text = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", file], text=True)
    figures = dict(re.findall(r"(\w+):(\d+)", text))
    return Usage(int(figures["REG"]), int(figures["STACK"]), compiled.metadata.shared)


def main(architectures: list[int]) -> int:
    if interpreting():
        sys.exit("nothing is compiled while TRITON_INTERPRET is set")
    found, spills = launches(arc_tasks.load("0962bcdd")), 0
    print(f"Triton {triton.__version__}, {len(found)} launches in a conditioned step")
    for architecture in architectures:
        target = GPUTarget("cuda", architecture, 32)
        print(f"\n{f'sm_{architecture}':40}{'registers':>10}{'spilled bytes':>15}{'shared bytes':>14}")
        for launch, source in sources(found, target):
            name = " ".join([launch.kernel.name, *(f"{k}={v}" for k, v in launch.constants.items())])
            used = usage(source, target, launch.options)
            spills += used.spilled_bytes > 0
            print(f"{name:40}{used.registers:10}{used.spilled_bytes:15}{used.shared_bytes:14}", flush=True)
    print(f"\n{spills} kernels spill")
    return int(spills > 0)


if __name__ == "__main__":
    sys.exit(main(list(map(int, sys.argv[1:])) or list(ARCHITECTURES)))
