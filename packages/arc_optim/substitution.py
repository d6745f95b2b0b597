"""Runs a model on other tensors than its parameters, in the forward pass and in any recomputation of it."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.module_tracker import ModuleTracker

_AUTOGRAD = ModuleTracker()


class _Parameters(dict[str, Any]):
    """A module's table of parameters, which gives their latest substitutes while a backward pass runs.

    Activation checkpointing runs parts of the model again during that pass, after `call_with` has returned.
    """

    substitutes: Mapping[str, Tensor] = {}

    def __getitem__(self, name: str) -> Any:
        # The compiler can't trace the question, and recomputes from its own graph.
        if not torch.compiler.is_compiling() and _AUTOGRAD.is_bw and name in self.substitutes:
            return self.substitutes[name]
        return super().__getitem__(name)

    def items(self) -> Any:
        return {name: self[name] for name in self}.items()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is an ordinary module's table."""
        return dict, (list(super().items()),)


def own_parameter(model: nn.Module, name: str) -> Tensor:
    """As `model.get_parameter`, but never a substitute."""
    path, _, attribute = name.rpartition(".")
    return dict.__getitem__(model.get_submodule(path)._parameters, attribute)  # type: ignore[return-value]


def call_with(model: nn.Module, weights: Mapping[str, Tensor], /, *args: Any, **kwargs: Any) -> Any:
    """Calls the model with `weights` in place of the named parameters, wherever it holds them."""
    by_identity = {id(own_parameter(model, name)): weight for name, weight in weights.items()}
    undo: list[tuple[_Parameters, dict[str, Any], Mapping[str, Tensor]]] = []
    try:
        for module in model.modules():
            own = {name: p for name, p in dict.items(module._parameters) if id(p) in by_identity}
            if not own:
                continue
            if not isinstance(table := module._parameters, _Parameters):
                table = module._parameters = _Parameters(table)
            substitutes = {name: by_identity[id(parameter)] for name, parameter in own.items()}
            # A pass without gradients leaves no trace: it may come between another and its backward.
            undo.append((table, own, substitutes if torch.is_grad_enabled() else table.substitutes))
            table.substitutes = substitutes
            table.update(substitutes)
        return model(*args, **kwargs)
    finally:
        for table, own, kept in undo:
            table.update(own)
            table.substitutes = kept
