"""Each rule, on made-up tables whose verdict is known, for every verdict that it can give."""

import io
import json
import math

import numpy as np
import pandas as pd
import pytest

from arc_diagnostics import Estimate, wilson
from pipelines.profiles import overridden
from pipelines.report.claims import headlines
from pipelines.report.findings import Claim, Plan
from pipelines.study import check, declared
from pipelines.tables import TYPES, NoRuns, Tables, write_table

STUDY = check(overridden({"claims.resamples": 200}))
CLAIMS = {claim.id: claim for claim in declared(Claim)}
YES, NO, OPEN, SMALL = "reproduced", "contradicted", "can't be settled here", "no effect larger than"

NAME = {"task": "0962bcdd", "seed": 0, "dimension": None, "scaled": False}
RUN = NAME | {"diverged": False, "solved": False, "score": 100.0, "kl": 50.0, "reconstruction": 5.0}
RUN |= {"cell_accuracy": 0.5, "distinct": 50, "holds": False, "frozen_solved": False, "frozen_score": 100.0}
DIVERGED = {
    "diverged": True,
    "score": math.inf,
    "frozen_score": math.inf,
    "cell_accuracy": 0,
    "distinct": 100,
}
ADAPTED = {"split": "arc2/eval", "task": "a", "arm": "cross_entropy"}
ADAPTED |= dict.fromkeys(("solved_any", "solved_cutoff", "solved_best", "solved_top_two"), False)
ADAPTED |= {"cell_accuracy": 0.5, "changed_cells": 0.25, "log_likelihood": -1.0}
DEFAULTS = {
    "baseline/runs": RUN | {"split": "arc1/train", "place": 1, "authors_solved": False, "confidence": 0.5},
    "baseline/milestones": {"split": "arc1/train", "task": "a", "step": 200, "solved": False, "rank": None},
    "checkpoints/checkpoints": {"task": "a", "step": 100, "score": 100.0, "distinct": 50, "holds": False},
    "subspace/runs": RUN | {"dimension": 1000},
    "subspace/cells": NAME | {"dimension": 1000, "error_rate": 1.0},
    "quantise/roundings": NAME | {"bits": 6, "file_bytes": 10, "score": 100.0, "unrounded_score": 100.0},
    "evolution/runs": RUN | {"optimizer": "es", "passes": 24000, "ever_right": False},
    "trajectory/runs": RUN | {"settled_step": None, "settled_score": None},
    "trajectory/cells": NAME | {"dimension": 8000, "error_rate": 1.0},
    "alignment/sizes": {"decoder_parameters": 76068},
    "alignment/pairs": {"task": "a", "other_task": "b", "start": "separate", "size": 76068, "diverged": False}
    | {"weight_cosine": 0.0, "displacement_cosine": 0.0},
    "alignment/nulls": {"signs": "coordinate", "mean_cosine": 0.04, "chance": 0.004, "p_value": 0.001}
    | {"shared_part": 0.04, "shared_length": 0.2, "tasks": 5, "size": 76068},
    "alignment/runs": RUN | {"start": "shared"},
    "replica/runs": {"task": "a", "seed": 0, "arm": "one_hot", "diverged": False}
    | {"test_changed_cells": 0.5, "test_grids": 0.0, "demonstration_grids": 1.0},
    "wrong_token/runs": ADAPTED | {"model": "a/model"},
}


def tables(given):
    """Through CSV, so that columns have the types that real tables give them. The others have no rows."""
    evidence = STUDY.evidence()
    for name, default in DEFAULTS.items():
        frame = pd.DataFrame([default | row for row in given.get(name, [])], columns=list(default))
        evidence[name] = pd.read_csv(io.StringIO(frame.to_csv(index=False)), dtype=TYPES)
    return evidence


def find(claim, given):
    return CLAIMS[claim].judge(tables(given))


def each_task(rows):
    return [row | {"task": f"t{n}", "place": n + 1} for n, row in enumerate(rows)]


def rates(train, eval, on_one_seed=0):
    """The authors solve the 139 last of the training tasks."""
    rows = [{"solved": n >= 400 - train, "authors_solved": n >= 261} for n in range(400)]
    rows += [{"split": "arc1/eval", "solved": n < eval, "authors_solved": None} for n in range(400)]
    seeds = [0] * on_one_seed + list(range(1, 801 - on_one_seed))
    return {"baseline/runs": each_task([row | {"seed": seed} for row, seed in zip(rows, seeds, strict=True)])}


def ranks(*last):
    """Every run is solved at step 500, and ends with the true answer at one of these places."""
    rows = [{"step": 500, "solved": True, "rank": 1} for _ in last]
    rows += [{"step": 2000, "solved": rank in (1, 2), "rank": rank} for rank in last]
    return rates(139, 80) | {"baseline/milestones": [{}, *(row | {"split": "arc1/eval"} for row in rows)]}


def sweeps(*tasks):
    """For each task: the smallest d that solves on each seed, at the default rate and at the scaled one."""
    rows = [
        {"task": f"t{n}", "seed": seed, "dimension": d, "scaled": scaled, "solved": d is None or d >= need}
        for n, task in enumerate(tasks)
        for scaled, needs in zip((False, True), task, strict=True)
        for seed, need in enumerate(needs)
        for d in (1, 2, None)[: 3 - scaled]
    ]
    never = [{"task": "hard", "dimension": d, "scaled": s} for d, s in ((None, False), (1, False), (1, True))]
    return {"subspace/runs": rows + never}


FITS, TOO_WIDE = ((9, 9, 9), (9, 9, 2)), ((9, 9, 9), (9, 9, 9))
HELPED, HURT, LUCKY = ((2, 2, 2), (1, 1, 1)), ((1, 1, 1), (2, 2, 2)), ((1, 2, 9), (1, 2, 9))


def roundings(*fewest):
    rows = [
        {"task": f"t{n}", "dimension": dimension, "bits": bits, "file_bytes": 1250 * bits}
        | {"score": 120.0 if bits >= needed else 121.0}
        for n, (dimension, needed) in enumerate([(None, 3), *((10000, bits) for bits in fewest)])
        for bits in (16, 8, 6, 4, 3)
    ]
    return {"quantise/roundings": rows}


def searches(*ratios):
    rows = [
        {"task": f"t{n}", "dimension": dimension, "frozen_score": score}
        for n, ratio in enumerate(ratios)
        for dimension, score in ((None, 100), (None, 900), (10, 100 * ratio), (10, math.inf))
    ]
    adam = {"optimizer": "adam", "task": "t0", "dimension": 10, "solved": True, "frozen_score": 1}
    return {"evolution/runs": [*rows, adam]}


def descents(first, second):
    """The source's tasks are solved on so many of 32 seeds, and always at the scaled rate."""
    rows = [
        {"optimizer": "adam", "task": task, "scaled": scaled, "solved": scaled or n < wins, "passes": 6000}
        for task, wins, seeds in (("0962bcdd", first, 32), ("025d127b", second, 32), ("other", 0, 1))
        for n in range(seeds)
        for scaled in (False, True)
    ]
    return {"evolution/runs": [{}, *rows]}


def inversions(*lower):
    """For each seed, the accuracy of the run with the lower score. The other's is 95%."""
    rows = [
        {"seed": seed} | run
        for seed, accuracy in enumerate(lower)
        for run in (
            {"score": 182, "cell_accuracy": accuracy},
            {"score": 195, "cell_accuracy": 0.95},
            DIVERGED,
        )
    ]
    return {"trajectory/runs": rows}


def settling(*runs):
    rows = [{"seed": n, "settled_step": step, "settled_score": score} for n, (step, score) in enumerate(runs)]
    early = {"dimension": 8000, "settled_step": 1, "settled_score": 999, "score": 90}
    return {"trajectory/runs": [row | {"score": 90} for row in rows] + [early, early]}


def ranked(*signs):
    """Tasks on which accuracy rises (+) or falls (-) with the score, but for runs that don't compete."""
    rows = [
        {"task": f"t{n}", "score": 100 + k, "cell_accuracy": 0.5 + float(f"{sign}0.1") * k, "solved": k == 1}
        for n, sign in enumerate(signs)
        for k in range(3)
    ]
    far = [
        {"task": f"t{n}", "score": 151 + k, "cell_accuracy": 0} for n in range(len(signs)) for k in range(9)
    ]
    return {"subspace/runs": [*rows, *far, DIVERGED]}


def stalls(*runs):
    """A task for each run. On the source's task, one seed solves, one is stuck and one drifts."""
    rows = [{"task": f"t{n}"} for n in range(len(runs))]
    ignored = [{"seed": 7, "solved": True}, {"seed": 8, "score": 151}, {"seed": 9, "dimension": None}]
    ignored = [{"task": "t0"} | row for row in ignored]
    cells = [{"task": f"t{n}", "error_rate": rate} for n, run in enumerate(runs) for rate in run]
    return {
        "subspace/runs": rows + ignored,
        "subspace/cells": cells + [row | {"error_rate": 0.5} for row in ignored],
        "trajectory/runs": [{"seed": n, "dimension": 8000, "solved": not n} for n in range(3)] + [{}],
        "trajectory/cells": [{"seed": 0}, {"seed": 1}, {"seed": 2, "error_rate": 0.5}],
    }


def predictors(*better):
    """Tasks on which only the named column puts the solved run first."""
    rows = [
        {"task": f"t{n}", "solved": solved, "distinct": 9 + solved, "score": 9 + solved, column: 9 - solved}
        for n, column in enumerate(better)
        for solved in (True, False)
    ]
    return {"subspace/runs": rows}


def counts(solved, unsolved):
    rows = [{"solved": True, "distinct": n} for n in solved] + [{"distinct": n} for n in unsolved]
    return {"baseline/runs": each_task(rows)}


def votes(solved, unsolved):
    rows = [{"solved": True, "confidence": c} for c in solved] + [{"confidence": c} for c in unsolved]
    return {"baseline/runs": each_task(rows)}


def with_evaluation(given, *rows):
    return {
        "baseline/runs": each_task([*given["baseline/runs"], *(r | {"split": "arc1/eval"} for r in rows)])
    }


def final_models(lacking, of):
    rows = [{"solved": True, "holds": n >= lacking} for n in range(of)]
    return {"baseline/runs": each_task([*rows, *[{}] * 50, *[{"split": "arc1/eval", "solved": True}] * 50])}


def checkpoints(*runs):
    """A mark for each checkpoint: + and P hold the answer, and a letter has the fewest answers."""
    rows = [
        {"task": f"t{n}", "step": 100 * k, "holds": mark in "+P", "distinct": 1 if mark.isalpha() else 50}
        for n, run in enumerate(runs)
        for k, mark in enumerate(run)
    ]
    return {"checkpoints/checkpoints": rows[::-1]}


def angles(start, column, cosine, tasks=30):
    """A ring of pairs. Those of the other start, or with a diverged run, don't count."""
    ring = [{"task": f"t{n}", "other_task": f"t{(n + 1) % tasks}", "start": start} for n in range(tasks)]
    rows = [row | {column: cosine} for row in ring]
    ignored = [ring[0] | {"start": "other", column: 0.9}, ring[0] | {"diverged": True, column: math.nan}]
    return {"alignment/pairs": rows + ignored, "alignment/nulls": [{}]}


def starts(*scores):
    """Each task's score from the consensus, on two seeds. The other starts score 100."""
    rows = [
        {"task": f"t{n}", "seed": seed} | run
        for n, score in enumerate(scores)
        for seed in range(2)
        for run in ({"start": "consensus", "score": score}, {"start": "random"}, {"solved": True})
    ]
    return {"alignment/runs": rows}


def arms(*gains):
    rows = [
        {"task": f"t{n}", "seed": seed, "arm": arm, "test_changed_cells": accuracy + 0 * gain}
        for n, gain in enumerate(gains)
        for seed in range(3)
        for arm, accuracy in (("one_hot", 0.5), ("circular", 0.5 + gain), ("dense_ordinal", 0.0))
    ]
    return {"replica/runs": rows}


STUCK, DRIFTING = [1.0] * 8 + [0.99, 0.9], [1.0] * 8 + [0.98]


def adaptations(ours, theirs, tasks=80):
    """Wrong-token solves the first tasks, and cross-entropy the last."""
    rows = [
        {"task": f"t{n}"} | arm
        for n in range(tasks)
        for arm in (
            {"arm": "copy", "log_likelihood": None},
            {"solved_top_two": n >= tasks - theirs},
            {"arm": "wrong_token", "solved_top_two": n < ours, "log_likelihood": -0.75},
            {"model": "an/earlier-one", "task": f"old{n}", "solved_top_two": True},
        )
    ]
    return {"wrong_token/runs": rows}


CASES = [
    ("T1", adaptations(14, 1), YES),
    ("T1", adaptations(1, 14), NO),
    ("T1", adaptations(2, 2), f"{SMALL} 0.1"),
    ("T1", adaptations(8, 4), OPEN),
    ("T1", adaptations(14, 1, tasks=79), OPEN),
    ("B1", rates(130, 83), YES),
    ("B1", rates(80, 50), NO),
    ("B1", rates(200, 120), NO),
    ("B1", rates(139, 45), OPEN),
    ("B1", rates(130, 83, on_one_seed=20), OPEN),
    ("S1", sweeps(*[FITS] * 28, *[TOO_WIDE] * 2), YES),
    ("S1", sweeps(*[FITS, TOO_WIDE] * 15), NO),
    ("S1", sweeps(*[FITS] * 29), OPEN),
    ("S2", sweeps(*[HELPED, HURT] * 20), YES),
    ("S2", sweeps(*[LUCKY] * 40), f"{SMALL} 0.15"),
    ("Q1", roundings(*[4, 6, 6] * 10), YES),
    ("Q1", roundings(*[6, 8, 99] * 10), NO),
    ("Q1", roundings(*[3] * 30), NO),
    ("Q1", roundings(), OPEN),
    ("E1", searches(*[0.8, 1.2] * 6), YES),
    ("E1", searches(*[0.5, 0.6] * 6), NO),
    ("E1", searches(1, 1), OPEN),
    ("E2", descents(32, 22), YES),  # Wilson's interval is from 0.514
    ("E2", descents(21, 32), OPEN),
    ("E2", descents(32, 10), NO),
    ("A1", inversions(*[0.9, 1.0] * 16), YES),
    ("A1", inversions(*[0.91] * 32), NO),
    ("A1", inversions(0.5), OPEN),
    ("A2", settling(*[(400, 100), (100, 200), (100, 200), (None, None)] * 8), YES),
    ("A2", settling(*[(100, 200), (401, 200), (200, 99), (None, None)] * 8), NO),
    ("A3", ranked(*"+" * 30), YES),
    ("A3", ranked(*"-" * 30), NO),
    ("A3", ranked(*"+---" * 8), OPEN),
    ("A3", ranked(*"+" * 7), OPEN),
    ("A4", stalls(*[STUCK] * 20), YES),
    ("A4", stalls(*[DRIFTING, []] * 10), NO),
    ("D1", predictors(*["distinct"] * 34), YES),
    ("D1", predictors(*["score"] * 34), NO),
    ("D1", predictors(*["score", "distinct"] * 17), OPEN),
    ("D2", counts(range(1, 101), range(50, 350)), YES),
    ("D2", counts(range(50, 350), range(1, 101)), NO),
    ("D2", counts(range(200), range(200)), f"{SMALL} 0.1"),
    ("D2", counts([], range(400)), OPEN),
    ("C1", final_models(31, of=90), YES),  # from 0.254
    ("C1", final_models(14, of=90), NO),  # to 0.244
    ("C1", final_models(30, of=90), OPEN),
    ("C2", checkpoints(*["+-+-", "-++-"] * 45), YES),
    ("C2", checkpoints(*["-++-"] * 90), NO),
    ("C3", checkpoints(*["-P-", "-P+"] * 45), YES),
    ("C3", checkpoints(*["N-+", "-P+"] * 45), NO),
    ("C3", checkpoints(*["-P-", "N-+"] * 45), OPEN),
    ("C3", checkpoints(*["-P+"] * 90), f"{SMALL} 0.1"),
    ("L1", {"alignment/sizes": [{}, {}]}, YES),
    ("L1", {"alignment/sizes": [{}, {}, {"decoder_parameters": 76069}]}, NO),
    ("L2", angles("separate", "weight_cosine", -0.0108), YES),  # 3/√76,068 = 0.01088
    ("L2", angles("separate", "weight_cosine", -0.011), NO),
    ("L2", angles("separate", "weight_cosine", 0, tasks=29), OPEN),
    ("L3", angles("shared", "displacement_cosine", 0.04), YES),
    ("L3", angles("shared", "displacement_cosine", -0.04), NO),
    ("L3", angles("shared", "displacement_cosine", 0.11), NO),
    ("L4", starts(*[95, 105] * 16), YES),
    ("L4", starts(*[70, 80] * 16), NO),
    ("R1", arms(*[0.1, 0.2, 0.05, math.nan] * 10), YES),
    ("R1", arms(*[-0.1, -0.2, -0.05] * 10), NO),
    ("R1", arms(*[0.01, 0.02] * 15), f"{SMALL} 0.05"),
    ("R1", arms(*[0.3, -0.1, 0.1, -0.2] * 8), OPEN),
]


@pytest.mark.parametrize(("claim", "given", "verdict"), CASES, ids=[case[0] for case in CASES])
def test_the_verdict(claim, given, verdict):
    found = find(claim, given)
    assert found["verdict"] == verdict
    json.dumps(found, allow_nan=False)


def test_every_rule_is_tried_both_ways():
    assert {claim for claim, _, verdict in CASES if verdict == YES} == set(CLAIMS)
    assert {claim for claim, _, verdict in CASES if verdict not in (YES, OPEN)} == set(CLAIMS)


def test_every_claim_but_an_exact_count_has_a_plan():
    assert [id for id, claim in CLAIMS.items() if not claim.plan(STUDY.claims)] == ["L1"]


@pytest.mark.parametrize(("truth", "reproduced"), [(0.5, (0, 0.04)), (0.75, (0.78, 1)), (0.25, (0, 0))])
def test_a_plan_sees_the_effect_that_matters_and_seldom_one_that_isn_t_there(truth, reproduced):
    plan, random = STUDY.claims.A2.plan, np.random.default_rng(0)
    verdicts = [plan.judge({"share": wilson(random.random(plan.sample) < truth)}).met for _ in range(400)]
    assert reproduced[0] <= verdicts.count(YES) / 400 <= reproduced[1]


def test_the_hours_to_settle_a_claim_are_those_of_a_sample_that_would_decide():
    plan = Plan(measure="x", above=0, matters=1, spread=1, sample=10, core_hours=2)
    assert plan.hours_to_settle(Estimate(5.0, 4.0, 6.0, 9)) == plan.hours_to_settle(None) == 2
    near = Estimate(0.1, 0.1 - 0.196, 0.1 + 0.196, 10)  # one standard error from the threshold
    assert plan.hours_to_settle(near) == pytest.approx(2 * 2.8**2)
    gain = plan.model_copy(update={"is_gain": True, "matters": 0.25})
    assert gain.hours_to_settle(near) == pytest.approx(2 * (2.8 / 1.5) ** 2)
    assert plan.hours_to_settle(Estimate(0.0, -1.0, 1.0, 10)) == math.inf
    assert find("A3", ranked(*"++-----" * 5))["core_hours_to_settle"] > STUDY.claims.A3.plan.core_hours


def test_pairs_of_decoders_are_resampled_by_task():
    """One task makes all the alignment. Taken one by one, its 19 pairs would look like good evidence."""
    rows = [
        {"task": f"t{a}", "other_task": f"t{b}", "weight_cosine": 0.1 * (a == 0)}
        for a in range(20)
        for b in range(a + 1, 20)
    ]
    found = find("L2", {"alignment/pairs": rows})
    assert found["measured"]["times_chance"] == pytest.approx(0.01 * 76068**0.5, rel=1e-5)
    assert found["interval"]["times_chance"][0] == 0


def test_the_metrics_show_verdicts_that_trade_places():
    """Neither the figures nor the count of reproduced claims change."""

    def metrics(a, b):
        return headlines({id: {"measured": {"share": 0.5}, "verdict": v} for id, v in (("A", a), ("B", b))})

    assert metrics(YES, OPEN) == {"reproduced": 1, "A": 0.5, "B": 0.5, "verdict": {"A": YES, "B": OPEN}}
    assert metrics(OPEN, YES) == metrics(YES, OPEN) | {"verdict": {"A": OPEN, "B": YES}}


def test_without_runs_no_claim_is_decided():
    claims = json.loads(json.dumps({id: find(id, {}) for id in CLAIMS}, allow_nan=False))
    hours = {id: claim["core_hours_to_settle"] for id, claim in claims.items()}
    assert (hours["T1"], hours["L1"]) == (STUDY.claims.T1.plan.core_hours, None)
    assert {(claim["verdict"], claim["n"]) for claim in claims.values()} == {(OPEN, 0)}


@pytest.mark.parametrize(
    ("claim", "given", "n", "figures"),
    [
        ("B1", rates(100, 88), 800, {"train": 0.25, "only_authors_solved": 39, "difference": -31 / 800}),
        ("B1", rates(100, 88, on_one_seed=20), 780, {"eval_tasks": 400, "difference": -31 / 800}),
        ("B1", ranks(2, 10, 11, 100, math.inf), 800, {"eval_at_500": 1, "eval_at_2000": 0.2}),
        ("B1", ranks(2, 10, 11, 100, math.inf), 800, {"eval_within_10": 0.4, "eval_within_100": 0.8}),
        (
            "D2",
            with_evaluation(
                counts([1], [2]), {"solved": True, "distinct": 9, "confidence": 1}, {"distinct": 8}
            ),
            2,
            {"auc": 1, "eval_runs": 2, "eval_auc": 0, "eval_vote_auc": 1},
        ),
        ("S1", sweeps(FITS, TOO_WIDE), 2, {"share": 0.5, "full": 2 / 3, "default": 0, "scaled": 1 / 6}),
        ("D2", votes([0.9, 0.4], [0.5, 0.1]), 4, {"vote_auc": 0.75, "vote_gain": 0.25}),
        ("S2", sweeps(HELPED, HURT, LUCKY), 3, {"dependence": 2 / 3, "gain": 0}),
        ("S2", sweeps(HELPED), 1, {"dependence": 1, "gain": 0.25}),
        (
            "A2",
            settling((300, 95), (200, 120), (100, 180), (None, None)),
            4,
            {"share": 0.5, "settled": 0.75, "median_step": 200, "median_fall": 0.25},
        ),
        ("Q1", roundings(4, 6, 99), 3, {"bits": 14, "smallest_file_bits": 40000, "largest_file_bits": 60000}),
        ("E1", searches(1, 1.5), 2, {"ratio": 1.25, "runs": 8, "runs_solved": 0}),
        ("E2", descents(8, 20), 32, {"share": 0.25, "scaled_share": 1, "share_of_computation": 0.25}),
        ("A3", ranked(*"++-----"), 7, {"rank_correlation": -3 / 7, "runs": 21, "best_score_unsolved": 7}),
        (
            "A4",
            stalls(STUCK),
            1,
            {"stuck_share": 8.99 / 9.89, "own_seeds": 3, "own_stalls": 2, "own_stuck": 1},
        ),
        ("D1", predictors("distinct", "distinct", "score"), 3, {"gain": 1 / 3, "distinct_auc": 2 / 3}),
        (
            "D2",
            counts([13, 14, 100], [50] * 21 + [1] * 4 + [100]),
            29,
            {"auc": 44.5 / 78, "few_runs": 5, "few_solved": 1, "many_runs": 2},
        ),
        ("C3", checkpoints("-P-", "-P-", "N-+"), 3, {"gain": 1 / 3, "last": 1 / 3, "fewest_distinct": 2 / 3}),
        ("C3", checkpoints("-P--", "N+++"), 2, {"gain_over_average": 0}),
        ("C3", checkpoints("-P--", "-P++"), 2, {"gain_over_average": 0.5}),
        ("L4", starts(60, math.inf), 2, {"gain": (0.5 - 2) / 2, "solved_gain": -1}),
        ("L4", starts(60, 99), 2, {"luck": 0}),
        ("T1", adaptations(4, 2), 80, {"gain": 2 / 80, "wrong_token": 4, "log_likelihood_gain": 0.25}),
        ("R1", arms(0.1, 0.3, math.nan), 2, {"gain": 0.2, "dense_ordinal_gain": -0.5}),
    ],
)
def test_the_figures(claim, given, n, figures):
    found = find(claim, given)
    assert found["n"] == n
    assert {name: found["measured"][name] for name in figures} == pytest.approx(figures, rel=1e-5)


def test_tables_without_ranks_give_no_rate_for_more_attempts():
    assert find("B1", ranks(2, 10, None))["measured"]["eval_within_10"] is None
    given = tables(ranks(2, 10))
    del given["baseline/milestones"]["rank"]
    measured = CLAIMS["B1"].judge(given)["measured"]
    assert (measured["eval_within_10"], measured["eval_at_2000"]) == (None, 0.5)


def test_an_interval_is_wilsons():
    assert find("C1", final_models(5, of=9))["interval"] == {
        "share_lacking": pytest.approx([0.2667, 0.8112], abs=1e-4)
    }


def test_reading_keeps_ids_and_types_and_skips_old_parts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    row = {"task": "05269061", "solved": True, "score": math.inf}
    write_table("stage/runs", [row], part="a")
    write_table("stage/runs", [], part="empty", columns=list(row))
    write_table("stage/runs", [row], part="old")
    table = Tables({"stage": ["empty", "a", "to-run"]}.get)["stage/runs"]
    assert table.to_dict("records") == [row]
    assert table.solved.dtype == bool
    with pytest.raises(NoRuns, match=r"to-run\.csv is missing"):
        Tables({"stage": ["to-run"]}.get)["stage/runs"]
