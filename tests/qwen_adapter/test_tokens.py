import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arc_tasks import Example
from qwen_adapter.grammar import Grammar
from qwen_adapter.tokens import (
    END,
    NEWLINE,
    aligned_positions,
    decode_grid,
    encode_examples,
    encode_grid,
    output_places,
)

quick = settings(derandomize=True, max_examples=80, deadline=None, database=None)
grids = st.integers(1, 7).flatmap(
    lambda width: st.lists(st.tuples(*[st.integers(0, 9)] * width), min_size=1, max_size=7).map(tuple)
)
examples = st.lists(st.builds(Example, grids, grids), min_size=1, max_size=3)


@quick
@given(grids)
def test_tokens_round_trip(grid):
    assert decode_grid(encode_grid(grid)) == grid


@pytest.mark.parametrize(
    "tokens",
    [
        (),
        (END,),
        (NEWLINE, END),
        (1, NEWLINE),
        (1, END),
        (1, NEWLINE, 1, 1, NEWLINE, END),
        (11, NEWLINE, END),
    ],
)
def test_what_is_no_grid_is_refused(tokens):
    with pytest.raises(ValueError, match="no rectangular grid"):
        decode_grid(tokens)


@quick
@given(examples)
def test_only_the_outputs_are_counted(shown):
    tokens = encode_examples(shown)
    assert [tokens[p] for p in output_places(tokens)] == [t for e in shown for t in encode_grid(e.output)]


@quick
@given(examples)
def test_an_aligned_position_says_its_grid_row_and_column(shown):
    tokens = encode_examples(shown)
    positions = list(aligned_positions(tokens, stride=8))
    assert positions == sorted(set(positions))
    all_grids = [grid for example in shown for grid in (example.input, example.output)]
    assert {p: t for p, t in zip(positions, tokens, strict=True) if t < 10} == {
        64 * g + 8 * r + c + 1: cell
        for g, grid in enumerate(all_grids)
        for r, row in enumerate(grid)
        for c, cell in enumerate(row)
    }


@pytest.mark.parametrize("max_tokens", [3, 4, 5, 7, 9, 10, 13, 100])
def test_the_grammar_admits_every_rectangle_that_fits_and_nothing_else(max_tokens):
    grammar, finished, todo = Grammar(3, max_tokens), set(), [()]
    while todo:
        allowed = grammar.allowed(answer := todo.pop())
        assert {token for token in allowed if token < 10} in (set(), set(range(10)))
        todo += [(*answer, token) for token in allowed if token == 0 or token >= 10]
        if not allowed:
            finished.add(answer)
    rectangles = {encode_grid(((0,) * w,) * h) for w in (1, 2, 3) for h in (1, 2, 3)}
    assert finished == {tokens for tokens in rectangles if len(tokens) <= max_tokens}
