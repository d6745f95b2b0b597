"""The memory that training takes, roughly."""

RECOMPUTE_BYTES = 2_000_000_000
"""Above this, a step keeps only each layer's input, and computes the rest again on the way back."""

_FLOATS_KEPT = 48
"""For each token, layer and unit of width, in float32 with a LoRA on every linear map."""


def activation_bytes(tokens: int, *, layers: int, width: int) -> int:
    return 4 * _FLOATS_KEPT * tokens * layers * width


def training_bytes(tokens: int, *, layers: int, width: int) -> int:
    """The most that activations take, whether they are kept or recomputed."""
    if (kept := activation_bytes(tokens, layers=layers, width=width)) <= RECOMPUTE_BYTES:
        return kept
    return 2 * kept // layers + 4 * tokens * layers * width
