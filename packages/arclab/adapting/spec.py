"""What decides an adaptation, and its key in the store."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

from arc_tasks import Task
from arclab.execution.store import key_of
from qwen_adapter.settings import NUMERICS, Settings
from qwen_adapter.source import DEFAULT_MODEL, Source
from qwen_adapter.tokens import encode_examples

_DECODING_STEPS = 4
"""What decoding one test input under one view costs, roughly, in updates."""


@dataclass(frozen=True)
class AdaptationSpec:
    """The learning rate follows a schedule over the steps, so more steps are another run."""

    task: Task
    model: str | Path = DEFAULT_MODEL
    settings: Settings = field(default_factory=Settings)


@dataclass(frozen=True)
class Plan:
    """A spec, with its model found and its kind of device chosen."""

    spec: AdaptationSpec
    source: Source
    device: str
    keep_lora: bool = False

    @cached_property
    def key(self) -> str:
        """The model counts by its content, and the task without its id."""
        description = {
            "method": "qwen",
            "numerics": NUMERICS,
            "task": self.spec.task.digest,
            "model": self.source.digest,
            "settings": {name: _spelled(value) for name, value in asdict(self.spec.settings).items()},
            "device": self.device,
        }
        return key_of(description)

    @property
    def memory(self) -> int:
        return self.source.memory(self.spec.settings.batch * self._tokens)

    @property
    def effort(self) -> int:
        """The updates, and decoding counted as more of them."""
        settings = self.spec.settings
        return settings.steps + _DECODING_STEPS * settings.views * len(self.spec.task.test_inputs)

    @property
    def cost(self) -> float:
        return self.effort * self.spec.settings.batch * self._tokens

    @cached_property
    def _tokens(self) -> int:
        return len(encode_examples(self.spec.task.demonstrations))


def _spelled(value: object) -> object:
    """2.0 and 2 give one run."""
    return int(value) if isinstance(value, float) and value.is_integer() else value
