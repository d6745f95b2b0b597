"""Tiny language models, made here so that no test downloads one, and the files that the manual shows."""

import re
from pathlib import Path

import pytest


@pytest.fixture
def manual_files():
    """Gives a function that saves, in the present folder, each example that has a file's name."""

    def save():
        for page in Path(__file__).parents[1].glob("docs/*.md"):
            for code, name in re.findall(
                r"^```python\n(# (\w+\.py)\n.*?)^```", page.read_text("utf-8"), re.S | re.M
            ):
                Path(name).write_text(code, "utf-8")
            for name, data in re.findall(
                r"as `(\w+\.json)`:\n\n```json\n(.*?)```", page.read_text("utf-8"), re.S
            ):
                Path(name).write_text(data, "utf-8")

    return save


@pytest.fixture(scope="session")
def text_model(tmp_path_factory):
    """Saves a random model of an architecture, with a byte-level tokenizer, as a hub would hold it."""
    import torch
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers
    from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

    def make(architecture="qwen3", **changes):
        symbols = [*sorted(pre_tokenizers.ByteLevel.alphabet(), reverse=True), "<end>"]
        tokenizer = Tokenizer(models.BPE({symbol: id for id, symbol in enumerate(symbols)}, []))
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        tokenizer.decoder = decoders.ByteLevel()
        sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 2, "head_dim": 8}
        sizes |= {"num_attention_heads": 2, "num_key_value_heads": 1, "max_position_embeddings": 128}
        marks = {"vocab_size": len(symbols), "bos_token_id": 256, "eos_token_id": 256, "pad_token_id": None}
        config = AutoConfig.for_model(architecture, **sizes | marks | {"initializer_range": 0.3} | changes)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            network = AutoModelForCausalLM.from_config(config)
        network.save_pretrained(folder := tmp_path_factory.mktemp(architecture))
        PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="<end>").save_pretrained(folder)
        return folder

    return make
