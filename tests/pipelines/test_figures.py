"""The report's figures and their titles, on the tracked tables and on tables with almost nothing in them."""

import math
import re
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from pipelines.claims import judge
from pipelines.params.study import check
from pipelines.profiles import overridden
from pipelines.report import TABLES, read_evidence, write_sections
from pipelines.report.overview import overview

STUDY = check(overridden({"claims.resamples": 20}))


@pytest.fixture(scope="module")
def tracked():
    parts = {stage: STUDY.parts(stage) for stage in {name.split("/")[0] for name in TABLES}}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(Path(__file__).parents[2])
        return read_evidence(STUDY.claims, parts)


@pytest.fixture(scope="module")
def failed(tracked):
    """No evaluation task, nothing solved, and every subspace run diverged."""
    tables = dict(tracked.tables)
    for name in ("checkpoints/checkpoints", "quantise/roundings", "subspace/cells"):
        tables[name] = tables[name].iloc[:0]
    for name in ("baseline/runs", "calibration/runs"):
        tables[name] = tables[name].query("split == 'arc1/train'").head(2).assign(solved=False)
    tables["subspace/runs"] = tables["subspace/runs"].assign(solved=False, diverged=True, score=math.inf)
    tables["trajectory/runs"] = tables["trajectory/runs"].assign(settled_step=math.nan)
    tables["replica/runs"] = tables["replica/runs"].assign(test_changed_cells=math.nan)
    fit = {**tracked.calibration, "checked_on": 0, "mean_chance": None, "solve_rate": None}
    return replace(tracked, tables=tables, claims=judge(tables, tracked.params), calibration=fit)


def misplaced_text(figure):
    """The texts that overlap another, or run off the figure."""
    drawn, draw = {}, Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            drawn[text] = text.get_window_extent(renderer)

    canvas = FigureCanvasAgg(figure)
    canvas.draw()  # lays the figure out
    figure.set_layout_engine("none")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", record)
        canvas.draw()
    page = figure.bbox.padded(1)
    outside = [text for text, box in drawn.items() if page.count_contains(box.corners()) < 4]
    overlapping = [text for a, b in combinations(drawn, 2) if drawn[a].overlaps(drawn[b]) for text in (a, b)]
    return [text.get_text() for text in outside + overlapping]


def test_misplaced_text_is_noticed():
    figure = Figure()
    for x, y, words in ((0.5, 0.5, "one"), (0.51, 0.5, "two"), (0.99, 0.1, "outside"), (0.1, 0.9, "fine")):
        figure.text(x, y, words)
    assert misplaced_text(figure) == ["outside", "one", "two"]


def test_every_figure_has_a_title_with_numbers_and_no_misplaced_text(tracked):
    for section in write_sections(tracked):
        assert section.figure.get_suptitle().split() == section.headline.split()
        assert re.search(r"\d", section.headline)
        assert misplaced_text(section.figure) == [], section.title


def test_titles_and_cells_say_so_when_there_is_nothing_to_measure(failed):
    sections = write_sections(failed)
    titles = {section.title: section.headline for section in sections}
    assert titles["Solve rate"].startswith("CompressARC solves 0 of 2 training tasks")
    for name in ("Stalled cells", "Distinct answers", "Answers across checkpoints", "Replica losses"):
        assert titles[name] == "Too few runs for a finding."
    assert not any("–" in title for title in titles.values())
    assert [text for section in sections for text in misplaced_text(section.figure)] == []
    assert re.search(r"\[C2\].*\| no runs to judge \| none \| inconclusive", overview(failed, sections))
