"""Runs of `qwen_adapter`, through the same store and workers as CompressARC's. This doesn't import torch."""

from arclab.adapting.lab import AdaptationLab, AdaptedRun
from arclab.adapting.spec import AdaptationSpec

__all__ = ["AdaptationLab", "AdaptationSpec", "AdaptedRun"]
