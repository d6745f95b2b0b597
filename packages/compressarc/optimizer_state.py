"""A user's optimiser as a flat dict of tensors: its own tensors, and all the rest of its state as JSON."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

KEY = "optimizer"

_SEQUENCES = {"list": list, "tuple": tuple}
_DATA = Tensor | np.ndarray | np.generic | dict | list | tuple | int | float | str | None


def flatten(optimizer: torch.optim.Optimizer) -> dict[str, Tensor]:
    tensors: dict[str, Tensor] = {}

    def encoded(value: object) -> object:
        if not isinstance(value, _DATA):
            raise ValueError(
                f"the state of {type(optimizer).__name__} has a {type(value).__name__}, which can't be "
                "saved: keep it as tensors, arrays, numbers, text, lists and dicts"
            )
        if isinstance(value, Tensor | np.ndarray | np.generic):
            tensors[name := f"{KEY}.{len(tensors)}"] = torch.as_tensor(value)
            return ["tensor" if isinstance(value, Tensor) else "array", name]
        if isinstance(value, dict):
            return ["dict", [[encoded(key), encoded(item)] for key, item in value.items()]]
        if isinstance(value, list | tuple):
            return ["list" if isinstance(value, list) else "tuple", list(map(encoded, value))]
        return value

    state = optimizer.state_dict()
    # An option such as a function or a dtype is no state: the optimiser's constructor gives it again.
    groups = [
        {
            name: v
            for name, v in group.items()
            if isinstance(v, _DATA) or v is not optimizer.defaults.get(name)
        }
        for group in state["param_groups"]
    ]
    text = json.dumps(encoded(state | {"param_groups": groups}))
    return tensors | {KEY: torch.tensor(list(text.encode()), dtype=torch.uint8)}


def restore(optimizer: torch.optim.Optimizer, tensors: Mapping[str, Tensor]) -> None:
    def decoded(value: Any) -> Any:
        match value:
            case ["tensor", name]:
                return tensors[name]
            case ["array", name]:
                return tensors[name].numpy()[()]
            case ["dict", pairs]:
                return {decoded(key): decoded(item) for key, item in pairs}
            case [kind, items]:
                return _SEQUENCES[kind](map(decoded, items))
        return value

    state = decoded(json.loads(bytes(tensors[KEY].tolist())))
    [group], [fresh], kept = state["param_groups"], optimizer.param_groups, state["state"]
    # torch would cast the parameter's state to the parameter's precision, and garble any text in it.
    emptied: dict[Any, Any] = {key: {} if key == 0 else value for key, value in kept.items()}
    optimizer.load_state_dict(state | {"state": emptied, "param_groups": [fresh | group]})
    if 0 in kept:
        optimizer.state[fresh["params"][0]] = kept[0]
