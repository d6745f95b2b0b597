"""The fused back end: the function of `compressarc.network`, by C++ kernels with hand-written gradients."""

from compressarc.fused.network import FusedNetwork

__all__ = ["FusedNetwork"]
