"""The records that an adaptation leaves on its shelf.

state         the LoRA with Adam's moments, while it is being trained
lora          the trained LoRA, if the plan keeps it
prediction    the ranked candidates, and each update's loss
"""

import json
from dataclasses import astuple

import numpy as np

from arclab.execution.store import Arrays
from qwen_adapter.prediction import Candidate, Prediction


def prediction_to_arrays(prediction: Prediction, losses: np.ndarray) -> Arrays:
    text = json.dumps(astuple(prediction)[0], separators=(",", ":"))
    return {"candidates": np.frombuffer(text.encode(), dtype=np.uint8), "losses": losses}


def prediction_from_arrays(arrays: Arrays) -> Prediction:
    return Prediction(
        tuple(
            tuple(Candidate(tuple(map(tuple, grid)), score, found) for grid, score, found in ranked)
            for ranked in json.loads(arrays["candidates"].tobytes())
        )
    )
