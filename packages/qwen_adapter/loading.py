"""Grid models from the hub or from a folder, and back to a folder."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from peft import PeftModel
from torch import nn
from transformers import AutoModelForCausalLM, AutoTokenizer, GenerationConfig
from transformers.utils import logging

from arc_tasks import InputError
from qwen_adapter.arguments import expect
from qwen_adapter.lora import with_lora
from qwen_adapter.model import GridModel
from qwen_adapter.source import DEFAULT_MODEL, FORMAT, Source, find_model, first_line
from qwen_adapter.tokens import END, VOCABULARY

_TEXTS = (*"0123456789", "\n", "I", "O")
"""The text whose embedding each grid token starts from. `END` starts from the model's own end of text."""
_PROBE = (*range(VOCABULARY), *reversed(range(VOCABULARY)))
_ROUNDING = 1e-3
"""The most that float32 moves a logit, as a share of the largest."""
_ADAPTER = "adapter_config.json"


def load(name: str | Path = DEFAULT_MODEL) -> GridModel:
    """A causal language model, by hub name or folder, in float32. Code that comes with it is never run."""
    return load_files(find_model(name))


def load_files(source: Source) -> GridModel:
    try:
        with _quietly():
            network = _read_network(source.folder)
            if (source.folder / _ADAPTER).exists():
                network = PeftModel.from_pretrained(network, source.folder).merge_and_unload()
            if source.knows_grids:
                return GridModel(network.requires_grad_())
            tokenizer = AutoTokenizer.from_pretrained(source.folder, trust_remote_code=False)
            return _for_grids(network.requires_grad_(), token_ids(tokenizer))
    except Exception as error:  # transformers, peft and safetensors each have errors of their own
        raise InputError(
            f"model {source.name}: can't be used as a causal language model: {first_line(error)}"
        ) from None


def save(model: GridModel, folder: str | Path, *, dtype: torch.dtype = torch.float32) -> None:
    """A transformers folder, which `load` opens without a tokenizer. float16 halves its size."""
    expect(model=(model, GridModel), dtype=(dtype, torch.dtype))
    if (folder := Path(folder).expanduser()).is_file():
        raise InputError(f"{folder} is a file, and a model is saved as a folder")
    if (folder / _ADAPTER).exists():
        raise InputError(f"{folder} holds an adapter, which loading would add to this model; choose another")
    network = model.copy().network
    if isinstance(network, PeftModel):  # an adaptation's own model
        network = network.merge_and_unload()
    with _quietly():
        network.to(dtype).save_pretrained(folder)


def _read_network(folder: Path) -> Any:
    """Through links to all but an adapter's config, since transformers would attach that adapter for good."""
    with TemporaryDirectory() as links:
        for file in folder.iterdir():
            if file.name != _ADAPTER:
                Path(links, file.name).symlink_to(file)
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            links, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
        )
    network, report = loaded
    if report["missing_keys"]:
        raise ValueError(f"its weights lack {min(report['missing_keys'])}")
    return network


@torch.no_grad()
def _for_grids(network: Any, ids: list[int]) -> GridModel:
    """Cuts the vocabulary, and checks that the result can be adapted, saved and trusted."""
    given = torch.tensor([[ids[token] for token in _PROBE]], device=network.device)
    expected = network(input_ids=given, use_cache=False).logits[0][:, ids]
    cut_vocabulary(network, ids)
    trial = (model := GridModel(network)).copy(frozen=True)
    trial.network = with_lora(trial.network, rank=1, seed=0)
    for tokens, fault in (
        (_PROBE, "cutting its vocabulary down to the grid tokens changes their logits"),
        (_PROBE[:VOCABULARY], "its logits depend on later tokens"),
    ):
        if not (trial(tokens) - expected[: len(tokens)]).abs().max() <= _ROUNDING * expected.abs().max():
            raise ValueError(fault)
    with torch.device("meta"):
        empty = AutoModelForCausalLM.from_config(copy.deepcopy(network.config)).state_dict()
    for name, weight in network.state_dict().items():
        if weight.shape != empty.get(name, weight).shape:
            raise ValueError(f"its {name} can't be cut down to the grid tokens")
    return model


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


def cut_vocabulary(network: Any, ids: Sequence[int]) -> None:
    """Keeps those rows of the embeddings and the head, in place."""
    embeddings, head = network.get_input_embeddings(), network.get_output_embeddings()
    tied, rows, config = head.weight is embeddings.weight, list(ids), network.config.get_text_config()
    # Gemma's small models look each token up again for every layer.
    per_layer = [table for name, table in network.named_modules() if name.endswith("embed_tokens_per_layer")]
    whole = {head.weight, head.bias, *(table.weight for table in (embeddings, *per_layer))} - {None}
    cut = {parameter: nn.Parameter(parameter.detach()[rows]) for parameter in whole}
    for module in network.modules():  # several may hold one parameter
        for name, parameter in list(module.named_parameters(recurse=False)):
            setattr(module, name, cut.get(parameter, parameter))
    for table in (embeddings, *per_layer):
        table.num_embeddings, table.padding_idx = len(rows), None
    head.out_features = len(rows)
    if per_layer:
        config.vocab_size_per_layer_input = len(rows)
    marks = {"pad_token_id": None, "bos_token_id": None, "eos_token_id": END}
    config.update({"vocab_size": len(rows), **marks})
    network.config.grid_tokens = {"format": FORMAT, "stride": None}
    network.config.tie_word_embeddings = config.tie_word_embeddings = tied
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
