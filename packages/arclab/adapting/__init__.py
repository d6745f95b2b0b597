"""The study's view of `qwen_adapter`'s runs: their losses, scores and LoRAs. This doesn't import torch."""

from arclab.adapting.lab import AdaptationLab, AdaptationSpec, AdaptedRun

__all__ = ["AdaptationLab", "AdaptationSpec", "AdaptedRun"]
