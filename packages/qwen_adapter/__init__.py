"""Solves an ARC puzzle with a causal language model, by adapting a fresh LoRA to its demonstrations.

To learn the method, read `tokens.py`, then `adaptation.py` and `decoding.py`.
Names that need torch or transformers load on first use, so that importing this package is instant.
"""

from typing import TYPE_CHECKING

import lazy_loader

from qwen_adapter.settings import LOSSES, PretrainingSettings, Settings, Shape
from qwen_adapter.source import DEFAULT_MODEL

if TYPE_CHECKING:
    from qwen_adapter.adaptation import Adaptation
    from qwen_adapter.creation import create
    from qwen_adapter.decoding import predict, rescore, solve
    from qwen_adapter.fitting import pretrain
    from qwen_adapter.loading import load, save
    from qwen_adapter.model import GridModel
    from qwen_adapter.pretraining import Pretraining

__getattr__, _, _ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "adaptation": ["Adaptation"],
        "creation": ["create"],
        "decoding": ["predict", "rescore", "solve"],
        "fitting": ["pretrain"],
        "loading": ["load", "save"],
        "model": ["GridModel"],
        "pretraining": ["Pretraining"],
    },
)

__all__ = [
    "DEFAULT_MODEL",
    "LOSSES",
    "Adaptation",
    "GridModel",
    "Pretraining",
    "PretrainingSettings",
    "Settings",
    "Shape",
    "create",
    "load",
    "predict",
    "pretrain",
    "rescore",
    "save",
    "solve",
]
