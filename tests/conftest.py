"""Tiny language models, so that no test downloads one, the manual's files, and a reader of W&B's files."""

import json
import os
import re
import struct
from pathlib import Path
from types import SimpleNamespace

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


def _messages(path):
    """W&B's offline log is LevelDB's: a header, then chunks of 7 bytes and a body, in blocks of 32 KiB."""
    from wandb.proto.wandb_internal_pb2 import Record

    data, at, body = path.read_bytes(), 7, b""
    while at < len(data):
        _, size, kind = struct.unpack_from("<IHB", data, at)
        body += data[at + 7 : at + 7 + size]
        at += 7 + size
        at += left if (left := -at % 32768) < 7 else 0
        if kind in (1, 4):
            yield Record.FromString(body)
            body = b""


def _values(items):
    return {item.key or "/".join(item.nested_key): json.loads(item.value_json) for item in items}


def _logged_run(paths):
    """From its files, one for each time that it was opened."""
    messages = [message for path in paths for message in _messages(path)]
    starts = [message.run for message in messages if message.HasField("run")]
    config = [*(start.config for start in starts), *(message.config for message in messages)]
    tables = (json.loads(file.read_bytes()) for file in paths[-1].parent.glob("files/media/table/*"))
    return SimpleNamespace(
        start=starts[-1],
        kind=starts[-1].job_type,
        group=starts[-1].run_group,
        files=paths,
        messages=messages,
        config=_values(item for each in config for item in each.update),
        points=[_values(message.history.item) for message in messages if message.HasField("history")],
        summary=_values(item for message in messages for item in message.summary.update),
        rows=[dict(zip(table["columns"], row, strict=True)) for table in tables for row in table["data"]],
    )


@pytest.fixture
def logged(tmp_path, monkeypatch):
    """Keeps W&B offline and in the test's folder. Gives a function that reads back the runs, oldest first."""
    wandb = pytest.importorskip("wandb")
    wandb.teardown()  # or W&B keeps the settings that it read for an earlier test
    for name in [name for name in os.environ if name.startswith(("WANDB_", "DVC_EXP_"))]:
        monkeypatch.delenv(name)
    for name, value in {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}.items():
        monkeypatch.setenv(name, value)
    for name in ("WANDB_CACHE_DIR", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR", "NETRC"):
        monkeypatch.setenv(name, str(tmp_path / ("netrc" if name == "NETRC" else "home")))

    def read(kind=None):
        files = {}
        for path in sorted(tmp_path.rglob("offline-run-*/*.wandb"), key=lambda path: path.stat().st_mtime_ns):
            files.setdefault(path.name, []).append(path)
        return [run for run in map(_logged_run, files.values()) if kind in (None, run.kind)]

    yield read
    wandb.teardown()
