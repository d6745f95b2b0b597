"""Grid models from the hub or from a folder, and back to a folder."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import nn
from transformers import AutoModelForCausalLM, AutoTokenizer, GenerationConfig, PreTrainedModel
from transformers.utils import logging

from arc_tasks import InputError
from qwen_adapter.model import GridModel
from qwen_adapter.source import DEFAULT_MODEL, FORMAT, Source, find_model, first_line
from qwen_adapter.tokens import END

_TEXTS = (*"0123456789", "\n", "I", "O")
"""The text whose embedding each grid token starts from. `END` starts from the model's own end of text."""


def load(name: str | Path = DEFAULT_MODEL) -> GridModel:
    """Any causal language model, by hub name or folder, in float32. Code that comes with it is never run."""
    return load_files(find_model(name))


def load_files(source: Source) -> GridModel:
    name, folder = source.name, source.folder
    try:
        with _quietly():
            loaded: Any = AutoModelForCausalLM.from_pretrained(
                folder, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
            )
            network, report = loaded
            if report["missing_keys"]:
                raise ValueError(f"its weights lack {min(report['missing_keys'])}")
            if not hasattr(network.config, "grid_tokens"):
                cut_vocabulary(
                    network, token_ids(AutoTokenizer.from_pretrained(folder, trust_remote_code=False))
                )
    except Exception as error:  # transformers, its hub and safetensors each have errors of their own
        raise InputError(
            f"model {name}: can't be used as a causal language model: {first_line(error)}"
        ) from None
    return GridModel(network)


def save(model: GridModel, folder: str | Path, *, dtype: torch.dtype = torch.float32) -> None:
    """A transformers folder, which `load` opens without a tokenizer. float16 halves its size."""
    network = copy.deepcopy(model.network).to(dtype)
    with _quietly():
        network.save_pretrained(folder)


def token_ids(tokenizer: Any) -> list[int]:
    """The tokenizer's id for each grid token."""
    ids = []
    for text in _TEXTS:
        # A SentencePiece tokenizer puts a space before the text.
        last = tokenizer.encode(text, add_special_tokens=False)[-1:]
        if tokenizer.decode(last).strip(" ") != text:
            raise ValueError(f"its tokenizer has no token for {text!r}")
        ids += last
    if tokenizer.eos_token_id is None or tokenizer.eos_token_id in ids:
        raise ValueError("its tokenizer has no token for the end of a text")
    return [*ids, tokenizer.eos_token_id]


def cut_vocabulary(network: PreTrainedModel, ids: Sequence[int]) -> None:
    """Keeps those rows of the embeddings and the head, in place. The kept tokens' logits don't change."""
    embeddings: Any = network.get_input_embeddings()
    head: Any = network.get_output_embeddings()
    tied, rows = head.weight is embeddings.weight, list(ids)
    embeddings.weight = nn.Parameter(embeddings.weight.detach()[rows])
    head.weight = embeddings.weight if tied else nn.Parameter(head.weight.detach()[rows])
    if head.bias is not None:
        head.bias = nn.Parameter(head.bias.detach()[rows])
    embeddings.num_embeddings = head.out_features = len(rows)
    embeddings.padding_idx = None
    marks = {"pad_token_id": None, "bos_token_id": None, "eos_token_id": END}
    network.config.get_text_config().update({"vocab_size": len(rows), **marks})
    network.config.grid_tokens = {"format": FORMAT, "stride": None}
    network.generation_config = GenerationConfig()


@contextmanager
def _quietly() -> Iterator[None]:
    """Every worker would draw its own bars and reports across the command's."""
    bars, verbosity = logging.is_progress_bar_enabled(), logging.get_verbosity()
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
