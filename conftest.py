"""What the tests and the packages' doctests both need, before either is collected."""

import os

import pytest
import torch

from compressarc.builds import has_triton

HAS_GPU = torch.cuda.is_available()
os.environ.setdefault("TRITON_INTERPRET", "0" if HAS_GPU else "1")
collect_ignore = [] if has_triton() else ["packages/compressarc/gpu"]


def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.get_closest_marker("gpu") and not HAS_GPU:
        pytest.skip("needs a CUDA GPU")
