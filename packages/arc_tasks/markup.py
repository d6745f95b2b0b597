"""Tasks and candidates as HTML, for notebooks and pages. It needs no style sheet and no script.

Every cell but a black one shows its digit, so that a grid can be read without telling colours apart.
"""

import base64
import html
import io
from collections.abc import Collection, Iterable, Sequence

from arc_tasks.checks import Grid
from arc_tasks.drawing import PALETTE
from arc_tasks.errors import counted, printable
from arc_tasks.prediction import Evidence, Prediction
from arc_tasks.task import Task

COLOURS = ("black", "blue", "red", "green", "yellow", "grey", "pink", "orange", "azure", "maroon")

_INKS = {"#fff": (1, 9), "#000": (2, 3, 4, 5, 6, 7, 8)}
"""The colours on which each ink is the easier to read."""
_ROW = "display:flex;flex-wrap:wrap;align-items:flex-start;gap:12px {}px;margin:8px 0"


def text(value: object) -> str:
    """Anything as HTML that shows it and does nothing else.

    >>> text("<b>"), text(0.123456), text(True), text(12345)
    ('&lt;b&gt;', '0.123', 'yes', '12,345')
    """
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return html.escape("\n".join(map(printable, str(value).split("\n"))))


def share(weight: float) -> str:
    return f"{weight:.1%}" if weight == 0 or weight >= 0.001 else "<0.1%"


def image(rows: Sequence[Sequence[int]], palette: Sequence[str] = PALETTE) -> str:
    """A PNG with a pixel for each cell, as a URL that holds it."""
    from PIL import Image

    picture = Image.frombytes("P", (len(rows[0]), len(rows)), b"".join(map(bytes, rows)))
    picture.putpalette(bytes.fromhex("".join(palette).replace("#", "")))
    picture.save(file := io.BytesIO(), "png")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


def figure(grid: Grid, title: str, truth: Grid | None = None, below: str = "") -> str:
    """Given the `truth`, it says whether the grid is right, and crosses its wrong cells. `below` is HTML."""
    height, width = len(grid), len(grid[0])
    wrong: list[tuple[int, int]] = []
    verdict = ""
    if truth and (len(truth), len(truth[0])) != (height, width):
        verdict = f"✗ wrong size, not {len(truth)}×{len(truth[0])}"
    elif truth:
        wrong = [(x, y) for y in range(height) for x in range(width) if grid[y][x] != truth[y][x]]
        verdict = f"✗ {counted(len(wrong), 'wrong cell')}" if wrong else "✓ right"
    caption = f"{text(title)} <small>{height}×{width}</small>"
    pixels = width * min(28, max(11, 240 // max(height, width)))
    return (
        f'<figure style="margin:0;max-width:100%;width:{max(pixels, 200 if below else 130)}px">'
        f"<figcaption>{caption}</figcaption>{_svg(grid, text(title), wrong, pixels)}"
        f"{verdict and f'<b>{verdict}</b>'}{below}</figure>"
    )


def row(parts: Iterable[str], gap: int = 16) -> str:
    return f'<div style="{_ROW.format(gap)}">{"".join(parts)}</div>'


def facts(evidence: Evidence) -> str:
    lines = "".join(
        f"<div>{text(str(name).replace('_', ' '))}: <b>{text(value)}</b></div>"
        for name, value in evidence.items()
    )
    return f'<div style="font-size:.85em;white-space:pre-wrap;overflow-wrap:anywhere">{lines}</div>'


def demonstrations(task: Task) -> str:
    pairs = (
        row([figure(example.input, f"Input {n}"), figure(example.output, f"Output {n}")], 10)
        for n, example in enumerate(task.demonstrations, 1)
    )
    return row(pairs, 40)


def test_inputs(task: Task) -> str:
    return row(figure(grid, f"Test input {n}") for n, grid in enumerate(task.test_inputs, 1))


def ranked(
    prediction: Prediction, test: int, places: Iterable[int], weight_name: str, truth: Grid | None = None
) -> list[str]:
    """A figure for each of these places, from 0, among one test input's candidates."""
    return [
        figure(
            (candidate := prediction.candidates[test][n]).grid,
            f"{'Attempt' if n < 2 else 'Candidate'} {n + 1}",
            truth,
            facts({weight_name: share(candidate.weight)}) + facts(candidate.evidence),
        )
        for n in places
        if n < len(prediction.candidates[test])
    ]


def candidates(prediction: Prediction, weight_name: str = "weight") -> str:
    """The best four for each test input."""
    return facts(prediction.evidence) + "".join(
        f"<p><b>Test {test + 1}</b></p>{row(ranked(prediction, test, range(4), weight_name))}"
        for test in range(len(prediction.candidates))
    )


def _svg(grid: Grid, label: str, wrong: Collection[tuple[int, int]], pixels: int) -> str:
    """A cell is 10 units wide, and a digit 3.6."""
    height, width = 10 * len(grid), 10 * len(grid[0])
    lines = (
        f"M0 0{f'h{width}m-{width} 10' * (len(grid) + 1)}M0 0{f'v{height}m10-{height}' * (len(grid[0]) + 1)}"
    )
    crosses = "".join(f"M{x} {y}l1 1m0-1-1 1" for x, y in wrong)
    marks = "".join(
        f'<path class="wrong" d="{crosses}" transform="scale(10)" stroke="{ink}" stroke-width="{stroke}"/>'
        for ink, stroke in (("#000", 0.18), ("#fff", 0.08))
        if wrong
    )
    digits = ""
    for ink, colours in _INKS.items():
        texts = ("".join(str(cell) if cell in colours else "\xa0" for cell in cells) for cells in grid)
        digits += (
            f'<g fill="{ink}">'
            + "".join(
                f'<text x="3.2" y="{10 * y + 7}" textLength="{10 * len(line) - 6.4:g}">{line}</text>'
                for y, line in enumerate(each.rstrip() for each in texts)
                if line
            )
            + "</g>"
        )
    return (
        f'<svg role="img" aria-label="{label}" viewBox="0 0 {width} {height}" width="{pixels}" '
        'style="display:block;max-width:100%;height:auto;font:6px monospace">'
        f'<image href="{image(grid)}" width="{width}" height="{height}" style="image-rendering:pixelated"/>'
        f'<path d="{lines}" stroke="#666" stroke-width=".4"/>{marks}{digits}</svg>'
    )
