"""`arclab play`: its server as a process of its own, and its page in a browser."""

import http.client
import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

import arc_tasks

SLOW = {"timeout": 120_000}
MIRROR = {
    "train": [{"input": [[1, 2, 0], [3, 0, 0]], "output": [[0, 2, 1], [0, 0, 3]]}] * 2,
    "test": [{"input": [[7, 8, 0], [0, 0, 9]], "output": [[0, 8, 7], [9, 0, 0]]}, {"input": [[1, 4]]}],
}
AMBIGUOUS = {
    "train": [{"input": [[1, 2], [1, 2]], "output": [[2, 1], [2, 1]]}],
    "test": [{"input": [[1, 2], [3, 4]]}],
}


@pytest.fixture(scope="module")
def server():
    command = [sys.executable, "-m", "arclab", "play", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        process.address = process.stdout.readline().strip()
        process.host = process.address.split("/")[2]
        assert (
            send(process, "/")[0] == 200
        )  # so it now handles the signal, which a background job would ignore
        yield process
        process.send_signal(signal.SIGINT)
    assert process.returncode == 0


@pytest.fixture
def page(browser, server):
    """A test fails if the page has an error, or asks for anything from elsewhere."""
    page, faults = browser.new_page(has_touch=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda r: r.url.startswith((server.address, "data:")) or faults.append(r.url))
    page.goto(server.address)
    yield page
    page.close()
    assert faults == []


def send(server, path, body=None, **headers):
    connection = http.client.HTTPConnection(server.host)
    headers = {"Origin": f"http://{server.host}"} | {
        name.replace("_", "-"): value for name, value in headers.items()
    }
    connection.request(
        "POST" if body is not None else "GET", path, body, {k: v for k, v in headers.items() if v}
    )
    answer = connection.getresponse()
    status, text = answer.status, answer.read().decode()
    connection.close()
    return status, text


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def load(page, data):
    page.locator("#file").set_input_files(
        {"name": "mine.json", "mimeType": "application/json", "buffer": json.dumps(data).encode()}
    )
    expect(page.locator("fieldset")).to_have_count(len(data["train"]) + len(data["test"]))
    page.wait_for_function("() => state.name === 'mine'")


def saved(page):
    with page.expect_download() as download:
        press(page, "Save file")
    return json.loads(Path(download.value.path()).read_bytes())


def middle(page, grid, row, column, side=5):
    (canvas := page.get_by_role("application", name=grid)).scroll_into_view_if_needed()
    box = canvas.bounding_box()
    return box["x"] + (column + 0.5) * box["width"] / side, box["y"] + (row + 0.5) * box["width"] / side


def drag(page, grid, start, end):
    page.mouse.move(*middle(page, grid, *start))
    page.mouse.down()
    page.mouse.move(*middle(page, grid, *end))
    page.mouse.up()


def rows(text):
    return [[int(cell.replace(".", "0")) for cell in row] for row in text.split("/")]


def test_a_puzzle_is_drawn_with_each_tool_and_outlives_a_reload(page):
    first, second = "Demonstration 1 input", "Demonstration 1 output"
    press(page, "New puzzle")
    page.keyboard.press("2")
    drag(page, first, (1, 0), (1, 4))
    press(page, "green, key 3")
    page.touchscreen.tap(*middle(page, first, 4, 4))
    press(page, "Fill")
    drag(page, first, (0, 0), (0, 0))
    press(page, "Select")
    drag(page, first, (1, 1), (0, 0))
    page.keyboard.press("c")
    drag(page, second, (3, 4), (3, 4))
    press(page, "Paste")
    drag(page, second, (0, 0), (0, 1))
    page.keyboard.press("7")
    page.get_by_label(f"Rows of {second}").fill("4")
    page.keyboard.press("Tab")
    press(page, "Copy the input of Demonstration 2")
    press(page, "Paint")
    for key in ("ArrowDown", "ArrowRight", " "):
        page.get_by_role("application", name="Test 1 input").press(key)
    press(page, f"Clear {first}")
    page.reload()
    page.keyboard.press("Control+z")
    task = saved(page)
    assert task["train"][0] == {
        "input": rows("33333/22222/...../...../....3"),
        "output": rows("77.../...../...../....3"),
    }
    assert task["test"] == [{"input": rows(".7.../...../...../...../.....")}]
    assert arc_tasks.Task.from_json("", task).longest_side == 5


def test_what_cannot_be_opened_is_named_and_loses_nothing(page):
    page.get_by_label("A public task's id").fill(" 27A28665 ")
    press(page, "Open id")
    expect(page.locator("fieldset")).to_have_count(10)
    before = saved(page)
    assert arc_tasks.Task.from_json("27a28665", before) == arc_tasks.load("27a28665")
    page.locator("#file").set_input_files(
        {"name": "<b>.json", "mimeType": "text/plain", "buffer": b'{"train": [3]}'}
    )
    expect(page.get_by_role("alert")).to_contain_text("<b>.json: ")
    page.get_by_label("Rows of Test 1 input").fill("31")
    page.keyboard.press("Tab")
    expect(page.get_by_role("alert")).to_contain_text("from 1 to 30")
    assert saved(page) == before


def test_a_puzzle_is_solved_and_its_program_is_edited_and_completed(page):
    load(page, MIRROR)
    press(page, "Solve")
    expect(page.locator("#status")).to_have_text("The search is done.", **SLOW)
    expect(page.locator("#attempts figure").first).to_contain_text("✓ right")
    expect(page.locator("#attempts h3")).to_have_text(["Test 1", "Test 2"])
    program, verdict = page.get_by_label("Your program"), page.locator("#verdict")
    expect(program).to_have_value("start with turn(input, left-right)")
    expect(verdict).to_contain_text("2 of 2 demonstrations right")

    program.fill("# <img>\ndraw trun(input, half)")
    expect(verdict).to_contain_text("line 2, column 6")
    expect(page.locator(".editor mark")).to_have_text("trun")
    program.fill("paint black\ndraw turn(input, half)")
    expect(verdict).to_contain_text("0 of 2")
    expect(page.locator("#trace figure:visible")).to_have_count(4 * 3)
    program.fill("paint black\ndraw turn(input, ?)")
    expect(verdict).to_contain_text("has a ?")
    press(page, "Search on from this program")
    expect(page.locator("#attempts ol").first).to_contain_text("draw turn(input, left-right)", **SLOW)
    page.reload()
    expect(program).to_have_value("paint black\ndraw turn(input, ?)")
    press(page.locator(".attempts > div").first, "Edit this program")
    expect(verdict).to_contain_text("2 of 2")
    press(page, "Clear Test 2 input")
    expect(page.locator("#status")).to_contain_text("for an earlier puzzle")


def test_an_ambiguous_puzzle_is_called_so_and_the_networks_go_on_until_they_are_stopped(page, server):
    load(page, AMBIGUOUS)
    page.set_viewport_size({"width": 390, "height": 700})
    press(page, "Solve")
    expect(page.locator(".ambiguous figure")).to_contain_text(["4 cells in dispute"] * 2, **SLOW)
    page.get_by_role("button", name="Go on with networks").click(**SLOW)
    expect(page.locator("progress")).to_have_attribute("value", re.compile(r"^0\.\d+$"), **SLOW)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    solvers = psutil.Process(server.pid).children()
    press(page, "Stop")
    assert (len(solvers), psutil.wait_procs(solvers, timeout=30)[1]) == (1, [])


def test_it_listens_on_the_loopback_address_alone(server):
    listening = (each for each in psutil.Process(server.pid).net_connections() if each.status == "LISTEN")
    assert [each.laddr.ip for each in listening] == ["127.0.0.1"]


@pytest.mark.parametrize("path", ["/", "/open", "/read", "/trace", "/solve"])
@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.test"},
        {"Origin": "null"},
        {"Host": "other.test", "Origin": "http://other.test"},
        {"Sec_Fetch_Site": "cross-site"},
    ],
)
def test_another_site_or_host_name_is_refused(server, path, headers):
    assert send(server, path, None if path in ("/", "/solve") else "{}", **headers)[0] == 403


def test_only_the_page_itself_is_given_without_an_origin(server):
    assert [send(server, *each, Origin="")[0] for each in (["/"], ["/open", "{}"], ["/solve"])] == [
        200,
        403,
        403,
    ]


@pytest.mark.parametrize(
    ("path", "sent", "cause"),
    [
        ("/open", {"id": __file__}, "not the id of a public task"),
        ("/open", {"id": "arc1/train"}, "not the id of a public task"),
        ("/open", [], "the request"),
        ("/read", MIRROR | {"test": [{"input": [[0] * 31]}]}, "up to 30 cells a side"),
        ("/read", MIRROR | {"test": [{"input": [[0]], "output": [[0]] * 31}]}, "up to 30 cells a side"),
        ("/read", MIRROR | {"train": MIRROR["train"] * 6}, "up to 10 demonstrations"),
        ("/read", " " * 2_000_001, "up to 2,000,000 bytes"),
        ("/trace", {"task": MIRROR, "program": "#" * 5001}, "up to 5,000 characters"),
        ("/trace", {"task": MIRROR, "program": "__import__('os')"}, "line 1"),
        ("/trace", {"task": MIRROR, "program": None}, "a program"),
    ],
    ids=range(10),
)
def test_what_is_no_small_task_or_program_is_refused(server, path, sent, cause):
    status, text = send(server, path, json.dumps(sent))
    assert (status in (400, 413), cause in json.loads(text)["error"]) == (True, True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_may_be_in_any_encoding_of_json(server, encoding):
    assert json.loads(send(server, "/read", json.dumps(MIRROR).encode(encoding))[1]) == MIRROR


def test_a_port_in_use_and_a_large_task_are_refused(arclab, server):
    Path("large.json").write_text(json.dumps(MIRROR | {"test": [{"input": [[0] * 31]}]}))
    for arguments, cause in (
        (["--port", server.host.split(":")[1]], "choose another"),
        (["large.json"], "up to 30"),
    ):
        done = arclab("play", "--no-browser", *arguments)
        assert (done.status, cause in done.err) == (2, True)
