"""Loads the compiled kernels, and mirrors the structures of kernels/plan.h."""

import ctypes
from collections.abc import Sequence
from ctypes import c_double, c_float, c_int32, c_int64, c_void_p
from functools import cache

from torch import Tensor

from compressarc.architecture import TENSORS
from compressarc.builds import kernel_file


class Description(ctypes.Structure):
    _fields_ = (
        *((name, c_void_p) for name in ("lengths", "axes", "mask", "extent", "cells", "orbits", "coupling")),
        ("size_certain", c_int32 * 2),
    )


class Pass(ctypes.Structure):
    vector: Tensor
    d_vector: Tensor
    """`theta` and `d_theta` as tensors, for the steps that PyTorch runs."""

    _fields_ = (
        *((name, c_void_p) for name in ("theta", "noise", "kl", "reconstruction")),
        ("heads", c_void_p * 3),
        *((name, c_void_p) for name in ("d_theta", "d_kl", "d_reconstruction")),
        ("d_heads", c_void_p * 3),
        ("step", c_double),
        ("training", c_int32),
        ("threads", c_int32),
    )

    @classmethod
    def of(cls, theta: Tensor, noise: Tensor, step: float, *, training: bool, threads: int) -> "Pass":
        shared = cls(theta.data_ptr(), noise.data_ptr(), step=step, training=training, threads=threads)
        shared.vector = theta
        return shared

    def giving(self, outputs: Sequence[Tensor]) -> "Pass":
        self.kl, self.reconstruction, *self.heads[:] = (output.data_ptr() for output in outputs)
        return self

    def taking(self, upstream: Sequence[Tensor], d_theta: Tensor) -> "Pass":
        self.d_kl, self.d_reconstruction, *self.d_heads[:] = (d.data_ptr() for d in upstream)
        self.d_theta, self.d_vector = d_theta.data_ptr(), d_theta
        return self


class Stage(ctypes.Structure):
    _fields_ = (
        ("plan", c_void_p),
        ("tape", c_void_p),
        *((name, c_void_p * len(TENSORS)) for name in ("x", "out", "g")),
        ("weights", c_int64 * 5 * len(TENSORS)),
    )


@cache
def load(path: str) -> ctypes.CDLL:
    library = ctypes.CDLL(str(kernel_file(path)))
    for name, arguments, result in (
        ("new_plan", [ctypes.POINTER(Description)], c_void_p),
        ("delete_plan", [c_void_p], None),
        ("new_buffer", [c_void_p, c_int64], c_void_p),
        ("new_tape", [c_void_p], c_void_p),
        ("reorder", [c_void_p, c_int32, c_void_p, c_void_p, c_int32], None),
        ("muon_update", [c_void_p, c_void_p, c_int32, c_int32, c_int32, c_float], c_int32),
    ):
        getattr(library, name).argtypes, getattr(library, name).restype = arguments, result
    return library
