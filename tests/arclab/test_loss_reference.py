import json
import math
from pathlib import Path

import pytest

from arclab.loss_reference import BOUND, errors


@pytest.fixture
def document():
    return json.loads((Path(__file__).parents[1] / "reference" / "losses.json").read_bytes())


def test_every_figure_is_within_the_bound(document):
    found = errors(document)
    assert len(found) == 2 * 10 + 3 * 2 + 3 * (4 + 2 * 5)
    assert max(found.values()) < BOUND


@pytest.mark.parametrize("factor", [1 + 1e-8, 0, math.nan, math.inf])
@pytest.mark.parametrize(
    ("path", "name"),
    [
        (["circular_mass_for_colour_0", 5], "circular_mass_for_colour_0[5]"),
        (["circular_cost_of_confident_colour", 9], "circular_cost_of_confident_colour[9]"),
        (["replica", 1, "dense_ordinal"], "replica/odd/dense_ordinal"),
        (["focal", 0, "wrong_tokens"], "focal/mixed/wrong_tokens"),
        (["focal", 1, "ramp", 2], "focal/low_gamma/ramp[2]"),
    ],
)
def test_a_wrong_figure_is_caught_by_name(document, path, name, factor):
    holder = document
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] *= factor
    assert [key for key, error in errors(document).items() if error > BOUND] == [name]


def test_a_missing_figure_is_refused(document):
    document["focal"][0]["ramp"].pop()
    with pytest.raises(ValueError, match=r"focal/mixed/ramp has shape \(4,\)"):
        errors(document)
