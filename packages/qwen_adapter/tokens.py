"""Grids as tokens: the ten colours, and four marks."""

from collections.abc import Iterable, Iterator, Sequence

from arc_tasks import Example, Grid

Tokens = tuple[int, ...]

COLOURS = range(10)
NEWLINE, INPUT, OUTPUT, END = range(10, 14)
VOCABULARY = 14


def encode_grid(grid: Grid) -> Tokens:
    """Row by row.

    >>> encode_grid(((1, 2), (3, 4)))
    (1, 2, 10, 3, 4, 10, 13)
    """
    return (*(token for row in grid for token in (*row, NEWLINE)), END)


def decode_grid(tokens: Sequence[int]) -> Grid:
    width = tokens.index(NEWLINE) if NEWLINE in tokens else 0
    grid = tuple(tuple(tokens[start : start + width]) for start in range(0, len(tokens) - 1, width + 1))
    if not width or encode_grid(grid) != tuple(tokens) or any(c not in COLOURS for row in grid for c in row):
        raise ValueError(f"these tokens are no rectangular grid: {list(tokens)}")
    return grid


def encode_examples(examples: Iterable[Example]) -> Tokens:
    return tuple(
        token
        for example in examples
        for token in (INPUT, *encode_grid(example.input), OUTPUT, *encode_grid(example.output))
    )


def encode_prompt(demonstrations: Iterable[Example], test_input: Grid) -> Tokens:
    """What comes before the answer's first cell."""
    return (*encode_examples(demonstrations), INPUT, *encode_grid(test_input), OUTPUT)


def output_places(tokens: Tokens) -> Iterator[int]:
    """The places of the output grids' tokens, with their newlines and ends: all that a loss counts."""
    inside = False
    for place, token in enumerate(tokens):
        if inside:
            yield place
        inside = token == OUTPUT or (inside and token != END)


def aligned_positions(tokens: Tokens, stride: int) -> Iterator[int]:
    """Positions at which every row starts a multiple of `stride`, and every grid a multiple of its square.

    The cell above, and the same cell of the input, are then at one distance whatever the grid's size.
    A small model learns such distances much sooner than it learns to count cells.

    >>> list(aligned_positions((INPUT, 1, 2, NEWLINE, END, OUTPUT, 3), stride=4))
    [0, 1, 2, 4, 5, 16, 17]
    """
    position, steps = -1, {INPUT: stride**2, OUTPUT: stride**2, NEWLINE: stride}
    for token in tokens:
        step = steps.get(token, 1)
        yield (position := (position // step + 1) * step)
