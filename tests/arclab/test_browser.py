"""The pages of `arclab inspect`, opened from disk in Chromium or Chrome."""

import io
import json
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import arc_tasks
from arc_tasks.drawing import PALETTE
from arclab.execution.store import Store

HOSTILE = "</script><img src=x onerror=document.title=1>\"'&amp;{{7}} #?%41"
METHOD = f"""
from dataclasses import dataclass
from arc_tasks import Candidate, Prediction
from arclab import Learner, Method

@dataclass(frozen=True, kw_only=True)
class Filling(Method):
    note: str = ""

    def start(self, task, device):
        return Filler()

class Filler(Learner):
    def step(self):
        pass

    def prediction(self):
        row = [1] * self.steps + [2] * (4 - self.steps)
        evidence = {{{HOSTILE!r}: {HOSTILE!r}}}
        return Prediction([[Candidate([row], 0.09, evidence), Candidate([[1]], 0.01)]], evidence)
"""
FILLING = ("--method", "filling.py:Filling", "--steps", 4)


@pytest.fixture
def page(browser):
    """A test fails if its pages log an error, or ask for anything but themselves."""
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on(
        "request", lambda r: r.is_navigation_request() or r.url.startswith("data:") or faults.append(r.url)
    )
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def inspected(arclab, page):
    """Solves and inspects, and opens the index."""

    def run(*arguments):
        Path("filling.py").write_text(METHOD)
        for command in ("solve", "inspect"):
            assert (done := arclab(command, *arguments)).status == 0, done.err
        page.goto(Path("out/pages/index.html").absolute().as_uri())

    return run


def tasks(**outputs):
    """A file of tasks with these ids and test outputs."""
    shown = [{"input": [[0] * 4], "output": [[1] * 4]}]
    data = {
        id: {"train": shown, "test": [{"input": [[0] * 4], **({"output": [row]} if row else {})}]}
        for id, row in outputs.items()
    }
    Path("tasks.json").write_text(json.dumps(data))
    return "tasks.json"


def tab_to(page, target):
    for _ in range(30):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    pytest.fail("Tab doesn't reach it")


def follow(page, id):
    tab_to(page, page.get_by_role("link", name=id))
    with page.expect_navigation():
        page.keyboard.press("Enter")


def test_the_index_sorts_and_filters_by_keyboard(page, inspected):
    inspected(tasks(a=[1, 1, 1, 1], b=[1, 3, 3, 1], c=None), *FILLING)
    inspected("0d3d703e", "--method", "search", "--effort", 0.1)
    shown = page.locator("tbody tr:visible a")
    expect(shown).to_have_text(["0d3d703e", "a", "b", "c"])
    for column, keys, order in [
        ("Result", ["Enter"], ["b", "0d3d703e", "a", "c"]),
        ("Confidence", ["Enter", "Space"], ["0d3d703e", "a", "b", "c"]),  # 9% is below the search's
        ("Method", ["Enter"], ["a", "b", "c", "0d3d703e"]),
    ]:
        tab_to(page, page.get_by_role("button", name=column))
        for key in keys:
            page.keyboard.press(key)
        expect(shown).to_have_text(order)
    expect(page.locator("[aria-sort=ascending]")).to_have_text("Method")

    for field, typed, left in [
        ("#result", "solved", ["0d3d703e", "a"]),
        ("#method", "filling", ["a", "b", "c"]),
        ("#confidence", "9.1", ["0d3d703e"]),
        ("#task", " B ", ["b"]),
    ]:
        page.goto(page.url.partition("#")[0])
        tab_to(page, page.locator(field))
        page.keyboard.type(typed)
        expect(shown).to_have_text(left)
        expect(page.get_by_role("status")).to_have_text(f"Pages shown: {len(left)} of 4")


def test_the_index_keeps_its_filter_and_order_in_its_address(page, inspected):
    inspected(tasks(a=[1, 1, 1, 1], b=[1, 3, 3, 1], c=[3, 3, 3, 3]), *FILLING)
    page.locator("#result").select_option("not solved")
    page.locator("#confidence").fill("9")
    page.get_by_role("button", name="Task").click()
    address = page.url
    page.get_by_role("link", name="b").click()
    for come_back in (page.go_back, page.reload, lambda: (page.goto("about:blank"), page.goto(address))):
        come_back()
        expect(page.locator("tbody tr:visible a")).to_have_text(["c", "b"])


def test_a_task_s_pages_link_to_each_other_and_stand_side_by_side(page, inspected):
    inspected(tasks(row=[1, 1, 1, 1]), *FILLING)
    inspected("tasks.json", "--method", "search", "--effort", 0.01)
    page.set_viewport_size({"width": 390, "height": 700})
    assert page.locator(".scrolls").evaluate("table => table.scrollWidth <= table.clientWidth")
    page.locator("tbody a").first.click()
    for name in ("search", "filling", "Side by side"):
        page.locator("nav").get_by_role("link", name=name).click()
    expect(page.locator("section h2 a")).to_have_text(["filling", "search"])
    expect(page.locator("figure", has_text="Attempt 1")).to_contain_text(["✓ right"] * 2)


def test_a_large_grid_s_digits_can_be_read_on_a_phone_in_the_dark(page, inspected):
    inspected("3631a71a", "--method", "search", "--effort", 0.02)
    page.set_viewport_size({"width": 390, "height": 700})
    page.emulate_media(color_scheme="dark")
    follow(page, "3631a71a")
    sizes = "all => all.map(text => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a)"
    assert min(page.locator("text:visible").evaluate_all(sizes)) >= 8
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(22, 25, 29)"


def test_the_slider_shows_the_answer_forming_with_its_wrong_cells(page, inspected):
    inspected(tasks(row=[1, 1, 1, 1]), *FILLING)
    follow(page, "row")
    expect(page.locator("#candidates figure", has_text="Attempt 2")).to_contain_text("wrong size, not 1×4")
    frame = page.locator(".track > :visible")
    expect(frame).to_contain_text("✓ right")
    assert page.get_by_role("slider", name="Step of training").bounding_box()["height"] >= 44
    page.get_by_role("slider").press("Home")
    page.get_by_role("button", name="step 4").click()
    expect(frame).to_contain_text("✓ right")
    tab_to(page, page.get_by_role("slider"))
    for key, step, wrong in [("Home", 1, 3), ("ArrowRight", 2, 2)]:
        page.keyboard.press(key)
        expect(page.get_by_role("slider")).to_have_attribute("aria-valuetext", f"step {step} of 4")
        expect(frame).to_contain_text(f"✗ {wrong} wrong cells")
        box = frame.locator(".wrong").first.evaluate("path => [path.getBBox().x, path.getBBox().width]")
        assert box == [10 * step + 1, 10 * wrong - 2]


def test_a_network_s_page_reads_its_history_and_fits_a_narrow_window(page, inspected):
    inspected("0d3d703e", "--method", "compressarc", "--steps", 4)
    page.set_viewport_size({"width": 320, "height": 600})
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    follow(page, "0d3d703e")
    [run] = Store("out/.runs").runs()
    history = run.read("history")
    tab_to(page, page.get_by_role("slider"))
    for step in (3, 2):
        page.keyboard.press("ArrowLeft")
        readings = dict(
            text.rsplit(maxsplit=1) for text in page.locator(".curves figcaption").all_text_contents()
        )
        assert (len(readings), readings["KL"]) == (21, f"{history['kl'][step - 1]:,.0f}")
        assert readings["example × colour"] == f"{history['latent_kl'][step - 1, 1]:,.0f}"
    page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
    assert page.locator(".latents img").evaluate_all(
        "all => all.length && all.every(img => img.naturalWidth)"
    )
    assert page.evaluate("document.documentElement.scrollWidth") == 320


@pytest.mark.parametrize(
    ("end", "said"),
    [("stopped", "status: stopped"), ("diverged", "status: diverged"), ("freed", "they were freed")],
)
def test_a_run_that_ended_badly_on_two_unknown_tests_has_a_page_that_fits(arclab, page, end, said):
    pair = {"input": [[1, 0], [0, 2]], "output": [[2, 0], [0, 1]]}
    Path("two.json").write_text(
        json.dumps({"train": [pair], "test": [{"input": [[1, 2]]}, {"input": [[2], [1]]}]})
    )
    options = ("two.json", "--method", "compressarc", "--learning-rate", 1e6 if end == "diverged" else 0.01)
    arclab("solve", *options, "--steps", 30)
    if end == "freed":
        arclab("store", "free")
    assert arclab("inspect", *options, "--steps", 40 if end == "stopped" else 30).status == 0
    page.goto(next(Path("out/pages").glob("*/two.html")).absolute().as_uri())
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 700})
        page.get_by_role("slider").press("Home")
        expect(page.locator("main")).to_contain_text(said)
        expect(page.locator(".track > :visible")).to_have_count(4)
        assert page.evaluate("document.documentElement.scrollWidth") == width


def test_a_program_s_steps_open_by_keyboard(page, inspected):
    inspected("00d62c1b", "--method", "search", "--effort", 0.1)
    follow(page, "00d62c1b")
    example = page.locator(".programs details details", has_text="Demonstration 2").first
    expect(example.locator("figure:visible")).to_have_count(0)
    tab_to(page, example.locator("summary"))
    page.keyboard.press("Enter")
    expect(example.locator("figure:visible")).to_have_count(1 + page.locator("ol:visible li").count())
    expect(example.locator("figure").last).to_contain_text("✓ right")
    given, wanted = astuple(arc_tasks.load("00d62c1b").demonstrations[1])
    assert example.locator(".changed").get_attribute("d").count("M") == np.not_equal(given, wanted).sum()
    expect(page.locator("ol:visible dl").last).to_contain_text("Black regions that don't reach the edge")


def test_users_text_stays_text(page, inspected):
    inspected(tasks(**{HOSTILE: None}), *FILLING, "--set", f"note={HOSTILE}")
    assert page.locator("tbody").inner_text().count(HOSTILE) == 2
    assert page.locator("img").count() == 0
    follow(page, HOSTILE)
    assert page.title() == f"{HOSTILE} · filling"
    assert (page.locator("main").inner_text().count(HOSTILE), page.locator("img").count()) == (6, 0)


def test_a_notebook_s_grid_has_each_colour_and_its_digit_in_its_cell(page):
    grid = [[(x + 3 * y) % 10 for x in range(30)] for y in range(4)]
    page.set_content(arc_tasks.Prediction([[arc_tasks.Candidate(grid)]])._repr_html_())
    digits = page.locator("text").evaluate_all(
        """texts => texts.flatMap(text => [...text.textContent].map((digit, n) => {
            const { x, y, width, height } = text.getExtentOfChar(n);
            return [digit, x + Math.min(width, 4) / 2, y + height / 2];
        }))"""
    )
    read = np.zeros((4, 30), int)
    for digit, x, y in digits:
        if digit.isdigit():
            read[int(y // 10), int(x // 10)] = digit
    assert read.tolist() == grid

    page.add_style_tag(content="text { display: none }")
    picture = Image.open(io.BytesIO(page.locator("svg").screenshot())).convert("RGB")
    cell = picture.width / 30
    for y, x in np.ndindex(4, 30):
        assert (
            "#" + bytes(picture.getpixel((int((x + 0.5) * cell), int((y + 0.5) * cell)))).hex().upper()
            == PALETTE[grid[y][x]]
        )
