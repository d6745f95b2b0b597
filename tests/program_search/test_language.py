"""Programs as text: reading, writing, running, and the mistakes that people make."""

import random
from collections.abc import Callable
from fractions import Fraction

import numpy as np
import pytest

from arc_tasks import InputError
from program_search import OPERATIONS, Program, ProgramError, glossary, limits, parse
from program_search.expressions import (
    COLOUR_CONSTANTS,
    GRID,
    INPUT,
    Constant,
    Variable,
    block,
    call,
    choice,
    function,
    number,
)
from program_search.language import phrase
from program_search.literals import LITERALS
from program_search.programs import file_text
from program_search.values import Count, State

SAMPLES = 100


def grid(text):
    return tuple(tuple(int(cell.replace(".", "0")) for cell in row) for row in text.split("/"))


SLIDE = """\
for each dot in patches(input) where cell_count(dot) is 1:
    let wall be nearest(dot, those(patches(input), piece -> cell_count(piece) is at least 2)):
        erase dot
        put recoloured(slid(dot, towards(dot, wall)), colour_of(wall))
    end
end"""
EXAMPLES = [
    (SLIDE, "1...2/....2", "...22/....2"),
    (
        "start with picture_of(lined_up(sorted_by(patches(input), bar -> cell_count(bar)), rows, start))",
        "1../1.3/123",
        "231/.31/..1",
    ),
    ("start with picture_of(only(rarest(objects(input), shape_of)))", "1.22.3", "22"),
    (
        "start with one_colour(red, size(1, how_many(commonest(patches(input), p -> colour_of(p)))))",
        "1.1.3",
        "22",
    ),
    ("repeat until nothing changes:\n    draw shift(grid, right) where grid is black\nend", "1..2.", "11122"),
    (
        "draw look_up(input, key_in(part(input, size(2, 2), top-left)))\ndraw [../../..] where input is red",
        "12/34",
        None,
    ),
    ("paint look_up(input, key_in(part(input, size(2, 2), top-left)))", "12/34/31", "2./4./42"),
    ("put shifted(turned(first(objects(input)), half), offset(1, 0))", "12/..", "12/21"),
    ("put scaled(last(objects(input)), 2)\nerase first(objects(input))", "1.2./....", "..22/..22"),
    (
        "let a be first(patches(input)):\n    put shifted(a, offset_from(a, last(patches(input))))\nend",
        "1..2",
        "1..1",
    ),
    ("put with_picture(first(patches(input)), [3.3])", ".1.", "313"),
    (
        "paint red where cells_under(first(patches(input)), grid) or not (coloured(input) or input is 5)",
        "1.3",
        "223",
    ),
    ("for each p in patches(input):\n    erase p\n    put shifted(p, right)\nend", "12..", ".12."),
    (
        "for each p in patches(input):\n    erase p\n    put only(larger(p, patches(input)))\nend",
        "1.22",
        "..22",
    ),
    ("put shifted(first(patches(input)), [1 down 2 right])", "1../...", "1../..1"),
    (
        "for each p in patches(input):\n    put shifted(p, offset_for(colour_of(p), {red: 2 left}))\nend",
        "1..2",
        "12.2",
    ),
    ("put largest(patches(input))", "1.2", None),
    ("for each p in patches(input):\n    draw [1]\nend", "1.2", None),
    ("start with rearranged(input, [b1 a1 / red .])", "13", "31/2."),
    ("start with rearranged(input, [c1])", "13", None),
    ("turn the grid clockwise:\n    draw shift(input, down)\nend", "1..", "11."),
    ("rename the colours {red: blue, blue: red}:\n    paint grey where input is red\nend", "12", "52"),
    ("rename the colours {red: blue}:\n    paint grey\nend", "12", None),
    ("in all four directions, draw shift(input, up)", ".../.1./...", ".1./111/.1."),
    ("swap blue with black:\n    paint red where input is black\nend", "1.", "2."),
    ("paint red where input is blue\nlook again\npaint green where grid is red", "12.", "33."),
    ("draw stamp(input, [2*.])", ".1..1", "21.21"),
    ("start with output_for(count_cells(coloured(input)), {1: [11], 2: [2./.2]})", "4.4", "2./.2"),
    ("start with mosaic(move(input, offset(0, -1)), [same left-right / black half])", ".1", "1..1/...1"),
    ("start with blank(size(times(width(input), 2/3), plus(height(input), -1)))", "111/111", "./."),
    ("start with crop(input, cells_of(input, red))", "1", None),
    ("start with keep_cells(input, coloured([11]))", "1", None),
    ("paint red where width(input) is a multiple of 0", "1", None),
]


@pytest.mark.parametrize(("text", "before", "after"), EXAMPLES)
def test_a_program_reads_back_as_written_and_does_what_it_says(text, before, after):
    program = parse(text)
    assert (str(program), parse(file_text(program))) == (text, program)
    output, fault = program.attempt(grid(before))
    assert (output, fault is None) == (after and grid(after), after is not None)


@pytest.mark.parametrize("text", [text for text, _, _ in EXAMPLES])
def test_each_operation_of_a_program_is_explained(text):
    words = [glossary.explained(line) for line in text.splitlines()]
    assert ["".join(stretch for stretch, _ in line) for line in words] == text.splitlines()
    meanings = {meaning for line in words for _, meaning in line}
    assert [
        name for name in parse(text).operations if " ".join(OPERATIONS[name].__doc__.split()) not in meanings
    ] == []


def test_layout_comments_and_the_names_of_colours_change_nothing():
    text = "\r\n# mine\r\narclab program 1\r\n\r\n\tpaint  2 where not(input is blue)  # why\r\n"
    assert parse(text) == parse("paint red where not input is blue") != parse("paint red where input is blue")


def test_a_trace_has_the_canvas_after_each_line_and_ends_at_a_fault():
    lines, grids = zip(*parse(SLIDE).trace(grid("1...2/....2")), strict=True)
    assert "\n".join(lines) == SLIDE
    assert grids == (*[grid("1...2/....2")] * 2, grid("....2/....2"), *[grid("...22/....2")] * 3)
    assert len(parse(SLIDE.replace("erase dot", "draw [1]")).trace(grid("1.22"))) == 2
    assert [each for _, each in parse(SLIDE).trace(grid("11"))] == [grid("11")] * 6


@pytest.mark.parametrize(
    ("text", "line", "column", "cause"),
    [
        ("draw input\n  draw trun(input, half)", 2, 8, "no operation 'trun'; the nearest is 'turn'"),
        ("draw turn(input, hlaf)", 1, 18, "the nearest is 'half'"),
        ("pain red", 1, 1, "the nearest is 'paint'"),
        ("paint red wher input is blue", 1, 11, "the nearest is 'where'"),
        ("paint rde", 1, 7, "the nearest is 'red'"),
        ("for each p in patches(input)\nend", 1, 1, "the nearest is 'for each NAME in ...:'"),
        ("put piece", 1, 5, "'piece' is no word"),
        ("draw turn(input)", 1, 6, "turn takes 2 arguments: turn(Plane, left-right |"),
        ("draw patches(input)", 1, 6, "must be Plane, and `patches(input)` is Objects"),
        ("for each p in patches(input) where input is red:\nend", 1, 36, "must be Truth"),
        ("draw turn(input, half", 1, 22, "a ')' is missing"),
        ("draw input)", 1, 11, "out of place"),
        ("draw [12/3]", 1, 6, "such as [12./.12]"),
        ("draw look_up(input, {red: blue, red: grey})", 1, 21, "such as {red: blue"),
        ("draw [12", 1, 6, "isn't closed"),
        ("\nswap red with black:\n  draw input", 2, 1, "has no `end`"),
        ("draw input\nend", 2, 1, "closes nothing"),
        ("for each red in patches(input):\nend", 1, 10, "a name that the language doesn't use"),
        ("put first(those(patches(input), 3))", 1, 33, "must be a function"),
        ("in all four directions, recolour by rank:\nend", 1, 25, "its own line"),
        ("arclab program 2\ndraw input", 1, 16, "this release reads `arclab program 1`"),
        ("# nothing", 1, 1, "no steps"),
        ("draw __import__('os')", 1, 17, "no part of the language"),
        ("draw eval(input)", 1, 6, "no operation 'eval'"),
        ("draw " + "turn(" * 5000 + "input" + ", half)" * 5000, 1, 201, "inside each other"),
        ("paint red where " + "input is red and " * 5000 + "input is red", 1, 2131, "side by side"),
        ("paint red where width(input) is " + "9" * 5000, 1, 33, "must be"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_has_its_line_its_column_and_the_nearest_word(text, line, column, cause):
    with pytest.raises(ProgramError) as raised:
        parse(text)
    assert cause in str(raised.value)
    assert str(raised.value).startswith(f"line {line}, column {column}: ")
    assert (raised.value.line, raised.value.column) == (line, column)


@pytest.mark.parametrize("text", [b"draw input", " " * (limits.TEXT_LENGTH + 1)], ids=["bytes", "long"])
def test_what_is_no_text_of_a_program_is_refused(text):
    with pytest.raises(InputError, match="at most 1,000,000 characters"):
        parse(text)


def test_a_program_that_would_not_end_is_stopped(monkeypatch):
    monkeypatch.setattr(limits, "PROGRAM_WORK", 10_000)
    loops = parse("for each p in patches(input):\n" * 30 + "end\n" * 30)
    assert "limit of work" in loops.attempt(grid("12"))[1]
    circle = parse("repeat until nothing changes:\npaint turn(grid, half)\nend")
    assert circle.attempt(grid("12")) == (None, "`repeat until nothing changes:` makes no sense here")


def test_an_operation_with_a_block_needs_only_its_declaration(monkeypatch):
    @phrase("for each {name} from 1 to {}:", bits=3)
    def counting(state: State, last: Count, steps: Callable[[State, Count], State]) -> State:
        for n in range(1, last + 1):
            state = steps(state, n)
        return state

    monkeypatch.setitem(OPERATIONS, "counting", counting)
    program = parse(text := "for each n from 1 to 2:\n    draw move(input, offset(0, n))\nend")
    assert (str(program), program(grid("1...")), program.bits) == (text, grid("111."), 13)
    assert counting.usage == "for each NAME from 1 to <Count>:"


def any_expression(slot, variables, random, depth):
    """Well typed, and otherwise at random."""
    if slot.choices:
        return choice(random.choice(slot.choices), slot.choices)
    if slot.takes("Step") and depth < 0:
        return call(OPERATIONS["look_again"])
    written = [Constant(kind, 0, each.read(each.example)) for kind, each in LITERALS.items() if each.example]
    leaves = [
        *variables * 4,
        *written,
        *random.sample(COLOUR_CONSTANTS, 2),
        number(random.choice([-1, 0, 2, 10**6])),
    ]
    leaves = [each for each in [*leaves, Constant("Fraction", 0, Fraction(-7, 2))] if slot.takes(each.kind)]
    if leaves and (depth <= 0 or random.random() < 0.3):
        return random.choice(leaves)
    fitting = [each for each in OPERATIONS.values() if any(map(slot.takes, each.results))]
    fitting = [
        each
        for each in fitting
        if depth > -1 or each.name in ("patches", "first", "size_of", "offset", "area", "coloured", "equal")
    ]
    while fitting:
        operation, name, arguments = random.choice(fitting), f"v{depth + 9}", []
        for each in operation.slots:
            own = [Variable(each.binds, 0, name)] if each.binds else []
            body = any_expression(each, variables + own, random, depth - 1)
            if each.takes("Step"):
                body = block(
                    body
                    if operation.phrase.endswith(":") or "\n" not in str(body)
                    else call(OPERATIONS["look_again"])
                )
            arguments.append(function(own[0], body) if own else body)
        if slot.takes((found := call(operation, *arguments)).kind):
            return found
    return random.choice(leaves)


@pytest.mark.parametrize("seed", range(6))
def test_any_well_typed_program_reads_back_and_gives_a_grid_or_a_reason(seed, monkeypatch, both_ways):
    monkeypatch.setattr(limits, "PROGRAM_WORK", 5_000)
    source, step = random.Random(seed), OPERATIONS["in_all_directions"].slots[0]
    for _ in range(SAMPLES):
        program = Program(block(any_expression(step, [INPUT, GRID], source, source.randrange(1, 5))))
        assert parse(str(program)) == program
        plane = np.random.default_rng(source.randrange(99)).integers(
            0, 3, (source.randint(1, 5), source.randint(1, 5))
        )
        (output, fault), twin = both_ways(lambda: program.attempt(plane))  # noqa: B023
        assert (output, fault) == twin, str(program)
        assert fault or set(np.ravel(output)) <= set(range(10)), str(program)


@pytest.mark.parametrize("seed", range(3))
def test_damaged_text_is_read_or_refused_in_one_line(seed):
    source, texts = random.Random(seed), [text for text, _, _ in EXAMPLES]
    pieces = [*'()[]{},:?#"/-*\n \x00é²', "->", "end", "where", " is ", "not ", "1/0", "٣"]
    for _ in range(2 * SAMPLES):
        text = source.choice(texts)
        for _ in range(source.randint(1, 3)):
            at, other = source.randrange(len(text) + 1), source.choice(texts)
            text = (
                text[:at]
                + source.choice([source.choice(pieces), other[at : at + 9], ""])
                + text[at + source.randrange(6) :]
            )
        try:
            program = parse(text)
        except ProgramError:
            continue
        assert parse(str(program)) == program
