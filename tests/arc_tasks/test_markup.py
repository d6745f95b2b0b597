from xml.etree import ElementTree

import numpy as np

from arc_tasks import Candidate, Example, Prediction, Task, markup


def parsed(html):
    return ElementTree.fromstring(f"<div>{html}</div>")


def test_a_task_draws_every_grid_and_its_id_as_text():
    root = parsed(Task("<b>&\udc80", (Example(((1,),), ((2, 3),)),), (((4,),),))._repr_html_())
    assert [svg.get("aria-label") for svg in root.iter("svg")] == ["Input 1", "Output 1", "Test input 1"]
    assert [text.text for text in root.iter("text")] == ["1", "23", "4"]
    assert root.find("p/b").text == "<b>&\\udc80"


def test_a_prediction_draws_its_best_candidates_with_their_evidence():
    ranked = [Candidate(((n,),), 0.0001, {"a_program": "x < y\n{z}"}) for n in range(9)]
    root = parsed(Prediction([ranked, ranked[:1]], {"exact": True})._repr_html_())
    text = "".join(root.itertext())
    assert len(list(root.iter("svg"))) == text.count("weight: <0.1%a program: x < y\n{z}") == 5
    assert "program fits every demonstration: yes" in text


def test_the_worst_grid_of_30_by_30_is_small():
    grid, truth = np.random.default_rng(0).integers(0, 10, (2, 30, 30)).tolist()
    assert len(markup.figure(grid, "Noise").encode()) < 10_000
    assert len(markup.figure(grid, "Noise", truth).encode()) < 20_000
