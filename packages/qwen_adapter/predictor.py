"""A model's probabilities for the answers to one prompt, through a key-value cache."""

import torch
from transformers.cache_utils import DynamicCache, DynamicLayer, DynamicSlidingWindowLayer

from qwen_adapter.model import GridModel
from qwen_adapter.tokens import Tokens

GPU_CHUNK = 512
"""Tokens that a GPU reads at once. In float32, attention stores their product with all the tokens."""


class Predictor:
    """Answers may be asked for in any order: the cache is cut back to what each shares with the last."""

    def __init__(self, model: GridModel, prompt: Tokens, *, cached: bool = True) -> None:
        self._model, self._prompt = model, prompt
        # A recurrent layer's state can't be cut back. A sliding window's can, if it keeps all that it saw.
        kinds = {type(layer) for layer in DynamicCache(config=model.network.config).layers}
        self._cache = (
            DynamicCache() if cached and kinds <= {DynamicLayer, DynamicSlidingWindowLayer} else None
        )
        self.chunk = GPU_CHUNK if self._cache is not None and model.network.device.type == "cuda" else None
        self._in_cache: Tokens = ()
        self._known: dict[Tokens, list[float]] = {}

    def next(self, answer: Tokens) -> list[float]:
        """The log-probability of each token after this beginning of an answer."""
        if answer not in self._known:
            self._read(answer)
        return self._known[answer]

    def log_probability(self, answer: Tokens) -> float:
        self.next(answer[:-1])  # one pass for all of it
        return sum(self._known[answer[:length]][token] for length, token in enumerate(answer))

    @torch.inference_mode()
    def _read(self, answer: Tokens) -> None:
        tokens, start = self._prompt + answer, 0
        if self._cache is not None:
            start = _shared(self._in_cache, tokens[:-1])
            if start < len(self._in_cache):
                self._cache.crop(start - len(self._in_cache))
            self._in_cache = tokens
        chunk = self.chunk or len(tokens)
        firsts = range(start, len(tokens), chunk)
        read = [self._model(tokens[: first + chunk], cache=self._cache, start=first) for first in firsts]
        if self._cache is not None and self._cache.get_seq_length() < len(tokens):
            self._cache = self.chunk = None  # the model pays no heed to a cache
            return self._read(answer)
        logits = torch.cat(read)[-len(answer) - 1 :]
        if not logits.isfinite().all():
            raise FloatingPointError("the model's logits aren't finite; try a lower learning rate")
        for back, row in enumerate(reversed(logits.float().log_softmax(-1).tolist())):
            self._known.setdefault(answer[: len(answer) - back], row)


def _shared(one: Tokens, other: Tokens) -> int:
    """The length of their common beginning."""
    differences = (place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))
