"""Finding a model's files, and what they say of it. Nothing here imports torch."""

import hashlib
import json
import math
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from arc_tasks import InputError
from qwen_adapter.cost import training_bytes

DEFAULT_MODEL = "Qwen/Qwen3-0.6B"

FORMAT = 1
"""Of `grid_tokens` in a saved model's config: what the tokens mean, and how positions are aligned."""

_WEIGHTS = ("*.safetensors", "pytorch_model*.bin")
_OTHER_FILES = ("*.json", "*.model", "merges.txt", "vocab.txt")
_PROCESS_BYTES = 800_000_000


@dataclass(frozen=True)
class Source:
    name: str
    """On the hub, or a folder's absolute path."""
    folder: Path
    digest: str
    """Of its files' content, so that a model is the same one under any name."""
    weight_bytes: int
    layers: int
    width: int
    knows_grids: bool
    """Whether it was saved with grid tokens, and not as a model of text."""
    parameters: int = 0
    """Without the tables of its vocabulary, which loading cuts down to the grid tokens. 0 if unknown."""

    def memory(self, tokens: int) -> int:
        """To adapt on so many tokens a step. The weights are held twice, in float32: plain and adapted."""
        activations = training_bytes(tokens, layers=self.layers, width=self.width)
        return _PROCESS_BYTES + 4 * self.weight_bytes + activations

    def gpu_memory(self, tokens: int) -> int:
        """A GPU holds one copy at a time, in float32 and, for mixed precision, in half that."""
        activations = training_bytes(tokens, layers=self.layers, width=self.width)
        return _PROCESS_BYTES + 6 * (self.parameters or self.weight_bytes // 2) + activations


def find_model(name: str | Path) -> Source:
    """A folder, or else a model on the hub, which is downloaded unless it is in the hub's cache."""
    path = Path(name).expanduser()
    try:
        if is_folder := name != "" and path.is_dir():
            folder = path.absolute()
        elif isinstance(name, Path) or path.exists() or name.startswith((".", "/", "~")):
            raise ValueError("no such folder")
        else:
            folder = _download(name)
        config, weights = _read_config(folder), _weights(folder)
        if not weights:
            raise ValueError("has no weights (*.safetensors or pytorch_model.bin)")
        others = sorted({file for pattern in _OTHER_FILES for file in folder.glob(pattern)})
        sizes = config.get("text_config") or config
        return Source(
            str(folder if is_folder else name),
            folder,
            _digest([*weights, *others]),
            sum(file.stat().st_size for file in weights),
            layers=int(sizes.get("num_hidden_layers") or sizes.get("n_layer") or 1),
            width=int(sizes.get("hidden_size") or sizes.get("n_embd") or 1),
            knows_grids="grid_tokens" in config,
            parameters=_parameters(weights, sizes.get("vocab_size")),
        )
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"model {name}: {first_line(error)}") from None


def first_line(error: Exception) -> str:
    return next(filter(None, map(str.strip, str(error).splitlines())), type(error).__name__)


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        for weights in _WEIGHTS:
            found = snapshot_download(name, allow_patterns=[weights, *_OTHER_FILES], ignore_patterns="*/*")
            if _weights(folder := Path(found)):
                break
    except Exception as error:  # the hub's client has errors of many families
        raise ValueError(f"is no folder, and can't be had from the hub: {first_line(error)}") from None
    return folder


def _weights(folder: Path) -> list[Path]:
    return next((files for pattern in _WEIGHTS if (files := sorted(folder.glob(pattern)))), [])


def _parameters(weights: list[Path], vocabulary: int | None) -> int:
    total = 0
    with suppress(SafetensorError):  # another format, or damage that loading will report
        for file in weights:
            with safe_open(file, "numpy") as tensors:
                shapes = [tensors.get_slice(name).get_shape() for name in tensors.keys()]  # noqa: SIM118
            total += sum(math.prod(shape) for shape in shapes if vocabulary not in shape)
        return total
    return 0


def _read_config(folder: Path) -> dict[str, Any]:
    if not (file := folder / "config.json").is_file():
        raise ValueError("has no config.json, so it is no transformers model")
    try:
        config = json.loads(file.read_bytes())
        version = config.get("grid_tokens", {}).get("format", FORMAT)
        later = version > FORMAT
    except (ValueError, AttributeError, TypeError) as error:
        raise ValueError(f"its config.json can't be read: {error}") from None
    if later:
        raise ValueError(
            f"its grid tokens have format {version}, and this release reads {FORMAT}; upgrade arclab"
        )
    return config


def _digest(files: list[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        with file.open("rb") as content:
            digest.update(file.name.encode() + hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()
