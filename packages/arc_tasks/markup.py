"""Grids and facts as HTML, for notebooks and pages. It needs no style sheet and no script.

Every cell but a black one shows its digit, so that a grid can be read without telling colours apart.
"""

import base64
import html
import io
import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from arc_tasks.checks import Grid
from arc_tasks.errors import counted, printable

COLOURS = ("black", "blue", "red", "green", "yellow", "grey", "pink", "orange", "azure", "maroon")
PALETTE = "#000000 #0074D9 #FF4136 #2ECC40 #FFDC00 #AAAAAA #F012BE #FF851B #7FDBFF #870C25".split()  # noqa: SIM905

_INKS = {"#fff": (1, 9), "#000": (2, 3, 4, 5, 6, 7, 8)}
"""The colours on which each ink is the easier to read."""
_LEAST_CELL = 12
"""In pixels. Down to that, a page may narrow its grids with the CSS variable `--grid`."""
_LABELS = {
    "exact": "program fits every demonstration",
    "wrong_cells": "wrong cells in the demonstrations",
    "wrong cells": "wrong cells in the demonstrations",
    "fewest_wrong_cells": "fewest wrong cells in the demonstrations",
    "wrong_examples": "wrong demonstrations",
    "programs": "programs that give it",
}
_ROW = "display:flex;flex-wrap:wrap;align-items:flex-start;gap:12px {}px;margin:8px 0"
_LINES = '<code style="display:block;padding:2px 6px;border-left:2px solid #888">{}</code>'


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


def figure(
    grid: Grid,
    title: str,
    truth: Grid | None = None,
    below: str = "",
    *,
    of: str = "",
    before: Grid | None = None,
    how: str = "changed",
) -> str:
    """Given the `truth`, it says whether the grid is right, and frames its wrong cells, which are `of` what.

    Cells that differ from those `before` get a mark, and are said to be `how`. `below` is HTML.
    """
    height, width = len(grid), len(grid[0])
    wrong, changed, verdict = _differences(grid, truth), _differences(grid, before), ""
    if truth and not wrong:
        verdict = f"✗ wrong size, not {len(truth)}×{len(truth[0])}"
    elif truth:
        count = "".join(wrong).count("x")
        verdict = f"✗ {counted(count, 'wrong cell')} {text(of)}".strip() if count else "✓ right"
    change = (
        f"<div><small>{counted(''.join(changed).count('x'), 'cell')} {how}</small></div>" if changed else ""
    )
    marks = _frames(wrong) + _corners(changed)
    caption = f"{text(title)} <small>{height}×{width}</small>"
    pixels = width * min(28, max(_LEAST_CELL, 280 // max(height, width)))
    room = f"max({200 if below else 112}px,{_LEAST_CELL * width}px,min({pixels}px,var(--grid,{pixels}px)))"
    return (
        f'<figure style="margin:0;max-width:100%;width:{room}">'
        f"<figcaption>{caption}</figcaption>{_svg(grid, text(title), marks, pixels)}"
        f"{change}{verdict and f'<b>{verdict}</b>'}{below}</figure>"
    )


def _differences(grid: Grid, other: Grid | None) -> list[str]:
    """A text for each row, with an x for each cell that differs. There is none if the sizes differ."""
    if not other or (len(other), len(other[0])) != (len(grid), len(grid[0])):
        return []
    return [
        "".join(".x"[a != b] for a, b in zip(*rows, strict=True)) for rows in zip(grid, other, strict=True)
    ]


def row(parts: Iterable[str], gap: int = 16) -> str:
    return f'<div style="{_ROW.format(gap)}">{"".join(parts)}</div>'


def facts(evidence: Mapping[str, object]) -> str:
    lines = "".join(
        f"<div>{text(_LABELS.get(name) or str(name).replace('_', ' '))}: "
        + (_LINES if "\n" in str(value) else "<b>{}</b>").format(text(value))
        + "</div>"
        for name, value in evidence.items()
    )
    return f'<div style="font-size:.85em;white-space:pre-wrap;overflow-wrap:anywhere">{lines}</div>'


def _svg(grid: Grid, label: str, marks: str, pixels: int) -> str:
    """A cell is 10 units wide."""
    height, width = 10 * len(grid), 10 * len(grid[0])
    across = f"h{width}m-{width} 10" * (len(grid) + 1)
    down = f"v{height}m10-{height}" * (len(grid[0]) + 1)
    digits = "".join(f'<g fill="{ink}">{_digits(grid, colours)}</g>' for ink, colours in _INKS.items())
    return (
        f'<svg role="img" aria-label="{label}" viewBox="0 0 {width} {height}" width="{pixels}" '
        'style="display:block;max-width:100%;height:auto;font:7.5px monospace">'
        f'<image href="{image(grid)}" width="{width}" height="{height}" style="image-rendering:pixelated"/>'
        f'<path d="M0 0{across}M0 0{down}" stroke="#666" stroke-width=".4"/>{marks}{digits}</svg>'
    )


def _digits(grid: Grid, colours: Collection[int]) -> str:
    """A text for each row, stretched so that each digit, which is 4.5 wide, is centred in its cell."""
    lines = ("".join(str(cell) if cell in colours else "\xa0" for cell in cells).rstrip() for cells in grid)
    return "".join(
        f'<text x="2.75" y="{10 * y + 7.7:g}" textLength="{10 * len(line) - 5.5:g}">{line}</text>'
        for y, line in enumerate(lines)
        if line
    )


def _frames(wrong: Sequence[str]) -> str:
    """Around each row's stretches of x, in white on black, which shows on any colour."""
    path = "".join(
        f"M{10 * cells.start() + 1} {10 * y + 1}H{10 * cells.end() - 1}v8H{10 * cells.start() + 1}z"
        for y, marks in enumerate(wrong)
        for cells in re.finditer("x+", marks)
    )
    return path and (
        f'<path d="{path}" fill="none" stroke="#000" stroke-width="2.4"/>'
        f'<path d="{path}" fill="none" stroke="#fff" stroke-width="1.2" class="wrong"/>'
    )


def _corners(changed: Sequence[str]) -> str:
    path = "".join(
        f"M{10 * x} {10 * y}h4l-4 4z"
        for y, row in enumerate(changed)
        for x, mark in enumerate(row)
        if mark == "x"
    )
    return path and f'<path d="{path}" fill="#fff" stroke="#000" stroke-width=".4" class="changed"/>'
