"""Each rule, on made-up tables whose verdict is known, for every verdict that it can give."""

import io
import json
import math

import pandas as pd
import pytest

from pipelines.profiles import overridden
from pipelines.report.claims import headlines
from pipelines.report.findings import Claim
from pipelines.study import check, declared
from pipelines.tables import TYPES, Tables, write_table

STUDY = check(overridden({"claims.resamples": 200}))
CLAIMS = {claim.id: claim for claim in declared(Claim)}
YES, NO, OPEN = "reproduced", "not reproduced", "inconclusive"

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
    "subspace/runs": RUN | {"dimension": 1000, "first_seed": True},
    "subspace/cells": NAME | {"dimension": 1000, "error_rate": 1.0},
    "quantise/roundings": NAME | {"bits": 6, "file_bytes": 10, "score": 100.0, "unrounded_score": 100.0},
    "evolution/runs": RUN | {"optimizer": "es", "passes": 24000, "ever_right": False},
    "trajectory/runs": RUN | {"settled_step": None, "settled_score": None},
    "alignment/sizes": {"decoder_parameters": 76068},
    "alignment/pairs": {"start": "separate", "size": 76068, "diverged": False}
    | {"weight_cosine": 0.0, "displacement_cosine": 0.0},
    "alignment/nulls": {"signs": "coordinate", "mean_cosine": 0.04, "chance": 0.004, "p_value": 0.001}
    | {"shared_part": 0.04, "shared_length": 0.2, "tasks": 5, "size": 76068},
    "alignment/runs": RUN | {"start": "shared"},
    "replica/runs": {"task": "a", "seed": 0, "arm": "one_hot", "diverged": False}
    | {"test_changed_cells": 0.5, "test_grids": 0.0, "demonstration_grids": 1.0},
    "qwen_pretrain/run": {"start": "Qwen/Qwen3-0.6B", "parameters": 440_000_000},
    "qwen_search/runs": ADAPTED | {"chosen": False},
    "qwen_adapt/runs": ADAPTED,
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


def rates(train, eval):
    rows = [{"solved": n < train, "authors_solved": n >= 10} for n in range(96)]
    rows += [
        {"split": "arc1/eval", "solved": n < eval, "authors_solved": None} for n in range(40 * (eval >= 0))
    ]
    return {"baseline/runs": each_task(rows)}


def ranks(*last):
    """Every run is solved at step 500, and ends with the true answer at one of these places."""
    rows = [{"step": 500, "solved": True, "rank": 1} for _ in last]
    rows += [{"step": 2000, "solved": rank in (1, 2), "rank": rank} for rank in last]
    return rates(24, 8) | {"baseline/milestones": [{}, *(row | {"split": "arc1/eval"} for row in rows)]}


def first_seed_solves(count):
    rows = each_task([{"solved": n < count, "scaled": n % 2 == 0} for n in range(7)])
    ignored = [{"dimension": None}, {"first_seed": False, "seed": 1}]
    return {"subspace/runs": rows + [{"task": "t6", "solved": True} | row for row in ignored]}


def step_sizes(default, scaled):
    outcomes = [(False, default), (True, scaled)]
    rows = [
        {"scaled": s, "seed": n, "first_seed": n == 0, "solved": c == "+"}
        for s, marks in outcomes
        for n, c in enumerate(marks)
    ]
    return {"subspace/runs": rows}


def roundings(*fewest, full=3):
    rows = [
        {"seed": seed, "dimension": dimension, "bits": bits, "file_bytes": 1250 * bits}
        | {"score": 120.0 if bits >= needed else 121.0}
        for seed, (dimension, needed) in enumerate([(None, full), *((10000, bits) for bits in fewest)])
        for bits in (16, 8, 6, 4, 3)
    ]
    return {"quantise/roundings": rows}


def searches(ratio, **last):
    rows = [
        {"task": task, "dimension": dimension, "frozen_score": score}
        for task, best in (("a", 100), ("b", 100 * ratio))
        for dimension, score in ((None, 100), (None, 900), (10, best), (10, 5000))
    ]
    adam = {"optimizer": "adam", "task": "a", "dimension": 10, "solved": True, "frozen_score": 1}
    return {"evolution/runs": [*rows[:-1], rows[-1] | last, adam]}


def descents(*solved):
    rows = each_task([{"optimizer": "adam", "solved": flag, "passes": 6000} for flag in solved])
    return {"evolution/runs": [{}, *rows, *(row | {"scaled": True, "solved": True} for row in rows)]}


def two_runs(lower, higher):
    rows = [
        {"score": 182, "cell_accuracy": lower},
        {"score": 195, "cell_accuracy": higher, "dimension": None},
    ]
    return {"subspace/runs": [*rows, DIVERGED, {"task": "other", "score": 1, "cell_accuracy": 0}]}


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
    rows = [{"seed": n} for n in range(len(runs))]
    ignored = [{"seed": 7, "solved": True}, {"seed": 8, "score": 151}, {"seed": 9, "dimension": None}]
    cells = [{"seed": n, "error_rate": rate} for n, run in enumerate(runs) for rate in run]
    noise = [row | {"error_rate": 0.5} for row in ignored]
    return {"subspace/runs": rows + ignored, "subspace/cells": cells + noise}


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


def angles(*cosines):
    ignored = [{"start": "shared", "weight_cosine": 0.9}, {"diverged": True, "weight_cosine": math.nan}]
    return {"alignment/pairs": [{"weight_cosine": cosine} for cosine in cosines] + ignored}


def nulls(**found):
    return {"alignment/nulls": [{"signs": "tensor", "p_value": 0.5}, found]}


def starts(better):
    consensus = [{"start": "consensus", "score": 99 if n < better else 100} for n in range(5)]
    random, unchanged = [{"start": "random"}] * 5, [{"solved": True}] * 5
    return {"alignment/runs": each_task(consensus) + each_task(random)[::-1] + each_task(unchanged)}


def arms(*gains):
    rows = [
        {"task": f"t{n}", "seed": seed, "arm": arm, "test_changed_cells": accuracy + 0 * gain}
        for n, gain in enumerate(gains)
        for seed in range(3)
        for arm, accuracy in (("one_hot", 0.5), ("circular", 0.5 + gain), ("dense_ordinal", 0.0))
    ]
    return {"replica/runs": rows}


STUCK, DRIFTING = [1.0] * 8 + [0.99, 0.9], [1.0] * 8 + [0.98]


def adaptations(ours, theirs, tasks=120, start="Qwen/Qwen3-0.6B", split="arc2/eval"):
    """Wrong-token solves the first tasks, and cross-entropy the last."""
    rows = [
        {"split": split, "task": f"t{n}"} | arm
        for n in range(tasks)
        for arm in (
            {"arm": "copy", "log_likelihood": None},
            {"solved_top_two": n >= tasks - theirs},
            {"arm": "wrong_token", "solved_top_two": n < ours, "changed_cells": 0.75 if n else None},
        )
    ]
    tried = [{"arm": "unadapted"}, {"arm": "slow"}, {"arm": "fast", "chosen": True, "changed_cells": 0.5}]
    search = [row | {"task": task} for task in "abc" for row in tried]
    return {"qwen_pretrain/run": [{"start": start}], "qwen_search/runs": search, "qwen_adapt/runs": rows}


CASES = [
    ("T1", adaptations(12, 1), YES),
    ("T1", adaptations(1, 12), NO),
    ("T1", adaptations(4, 2), OPEN),
    ("T1", adaptations(12, 1, tasks=119), "not run at this scale"),
    ("T1", adaptations(12, 1, start=None), "not run at this scale"),
    ("T1", adaptations(12, 1, split="arc1/eval"), "not run at this scale"),
    ("B1", rates(33, 8), YES),
    ("B1", rates(25, 4), YES),  # Wilson's intervals end at 0.356 and 0.231
    ("B1", rates(24, 8), NO),  # 0.345
    ("B1", rates(33, 3), NO),  # 0.199
    ("B1", rates(60, 8), NO),
    ("B1", rates(10, -1), NO),
    ("B1", rates(33, -1), OPEN),
    ("S1", first_seed_solves(6), YES),
    ("S1", first_seed_solves(5), NO),
    ("S2", step_sizes("+++", "---"), YES),
    ("S2", step_sizes("---", "+++"), YES),
    ("S2", step_sizes("+++", "-+-"), NO),
    ("S2", step_sizes("++-", "---"), NO),
    ("S2", step_sizes("-", "-"), NO),
    ("S2", step_sizes("++", "--"), OPEN),
    ("Q1", roundings(4, 6, 99), YES),
    ("Q1", roundings(6, 8, 99), NO),
    ("Q1", roundings(4, 4, 6, full=6), NO),
    ("Q1", roundings(99), NO),
    ("Q1", roundings(), OPEN),
    ("E1", searches(1.5), YES),
    ("E1", searches(0.7, **DIVERGED), YES),
    ("E1", searches(1.6), NO),
    ("E1", searches(0.6), NO),
    ("E1", searches(1, solved=True), NO),
    ("E1", searches(1, frozen_solved=True), NO),
    ("E2", descents(True, True), YES),
    ("E2", descents(True, False), NO),
    ("A1", two_runs(0.9, 0.95), YES),
    ("A1", two_runs(0.96, 1.0), NO),
    ("A1", two_runs(1.0, 0.5), NO),
    ("A2", settling((None, None), (400, 100), (100, 91)), YES),
    ("A2", settling((100, 200), (401, 200), (500, 200)), NO),
    ("A2", settling((100, 200), (200, 99), (300, 200)), NO),
    ("A2", settling((100, 200), (None, None), (None, None)), NO),
    ("A3", ranked(*"+++++++"), YES),
    ("A3", ranked(*"-------"), NO),
    ("A3", ranked(*"++-----"), OPEN),
    ("A3", ranked("+"), OPEN),
    ("A4", stalls(STUCK, STUCK, [0.1]), YES),
    ("A4", stalls(STUCK, DRIFTING, []), NO),
    ("A4", stalls(), OPEN),
    ("D1", predictors(*["distinct"] * 7), YES),
    ("D1", predictors(*["score"] * 7), NO),
    ("D1", predictors(*["score", "distinct"] * 3), OPEN),
    ("D2", counts(range(1, 21), range(15, 45)), YES),
    ("D2", counts(range(15, 35), range(1, 21)), NO),
    ("D2", counts(range(1, 21), range(2, 22)), OPEN),
    ("D2", counts([], range(1, 21)), OPEN),
    ("C1", final_models(5, of=9), YES),  # from 0.267
    ("C1", final_models(2, of=30), NO),  # to 0.213
    ("C1", final_models(4, of=9), OPEN),
    ("C2", checkpoints(*["+-+-"] * 5, *["-++-"] * 4), YES),
    ("C2", checkpoints(*["-++-"] * 15), NO),
    ("C2", checkpoints("+-+", "--+"), OPEN),
    ("C3", checkpoints(*["-P-"] * 8, "N-+"), YES),
    ("C3", checkpoints(*["N-+"] * 8), NO),
    ("C3", checkpoints(*["-P-", "N-+"] * 4), OPEN),
    ("C3", checkpoints(*["-P+"] * 8), OPEN),
    ("L1", {"alignment/sizes": [{}, {}]}, YES),
    ("L1", {"alignment/sizes": [{}, {}, {"decoder_parameters": 76069}]}, NO),
    ("L2", angles(0.0108, -0.0108), YES),  # 3/√76,068 = 0.01088
    ("L2", angles(0.011, -0.011), NO),
    ("L2", angles(), OPEN),
    ("L3", nulls(p_value=0.01), YES),
    ("L3", nulls(p_value=0.011), NO),
    ("L3", nulls(shared_part=0.1), NO),
    ("L3", {"alignment/nulls": [{"mean_cosine": math.nan, "p_value": math.nan}]}, OPEN),
    ("L4", starts(better=3), YES),
    ("L4", starts(better=4), NO),
    ("R1", arms(0.1, 0.2, 0.05, math.nan), YES),
    ("R1", arms(-0.1, -0.2, -0.05), NO),
    ("R1", arms(0.3, -0.1, 0.1, -0.2), OPEN),
]


@pytest.mark.parametrize(("claim", "given", "verdict"), CASES, ids=[case[0] for case in CASES])
def test_the_verdict(claim, given, verdict):
    found = find(claim, given)
    assert found["verdict"] == verdict
    json.dumps(found, allow_nan=False)


def test_every_rule_is_tried_both_ways():
    tried = {(claim, verdict) for claim, _, verdict in CASES}
    assert tried >= {(id, verdict) for id in CLAIMS for verdict in (YES, NO)}


def test_the_metrics_show_verdicts_that_trade_places():
    """Neither the figures nor the count of reproduced claims change."""

    def metrics(a, b):
        return headlines({id: {"measured": {"share": 0.5}, "verdict": v} for id, v in (("A", a), ("B", b))})

    assert metrics(YES, OPEN) == {"reproduced": 1, "A": 0.5, "B": 0.5, "verdict": {"A": YES, "B": OPEN}}
    assert metrics(OPEN, YES) == metrics(YES, OPEN) | {"verdict": {"A": OPEN, "B": YES}}


def test_without_runs_no_claim_is_decided():
    claims = json.loads(json.dumps({id: find(id, {}) for id in CLAIMS}, allow_nan=False))
    assert all(list(c) == ["published", "measured", "interval", "n", "verdict"] for c in claims.values())
    assert claims.pop("T1")["verdict"] == "not run at this scale"
    assert {(claim["verdict"], claim["n"]) for claim in claims.values()} == {(OPEN, 0)}


@pytest.mark.parametrize(
    ("claim", "given", "n", "figures"),
    [
        ("B1", rates(24, 8), 136, {"train": 0.25, "eval": 0.2, "only_we_solved": 10, "agreement": 14 / 96}),
        ("B1", rates(24, 8), 136, {"train_solved": 24, "eval_solved": 8, "eval_tasks": 40}),
        (
            "B1",
            ranks(2, 10, 11, 100, math.inf),
            136,
            {"eval_at_500": 1, "eval_at_2000": 0.2, "train_at_200": 0},
        ),
        ("B1", ranks(2, 10, 11, 100, math.inf), 136, {"eval_within_10": 0.4, "eval_within_100": 0.8}),
        (
            "D2",
            with_evaluation(
                counts([1], [2]), {"solved": True, "distinct": 9, "confidence": 1}, {"distinct": 8}
            ),
            2,
            {"auc": 1, "eval_runs": 2, "eval_solved": 1, "eval_auc": 0, "eval_vote_auc": 1},
        ),
        ("S1", first_seed_solves(5), 7, {"tasks_solved_with_default_steps": 2}),
        ("S1", first_seed_solves(5), 7, {"tasks_solved_with_scaled_steps": 3}),
        ("D2", votes([0.9, 0.4], [0.5, 0.1]), 4, {"vote_auc": 0.75, "vote_gain": 0.25}),
        ("S2", step_sizes("+++", "---"), 1, {"tasks_helped": 0, "tasks_hurt": 1}),
        (
            "S2",
            step_sizes("+-+", "-++"),
            1,
            {"later_pairs": 2, "later_solved_default": 1, "later_solved_scaled": 2},
        ),
        (
            "A2",
            settling((300, 100), (200, 120), (100, 180)),
            3,
            {"fall_after": 0.25, "least_fall": 0.1, "greatest_fall": 0.5},
        ),
        ("Q1", roundings(4, 6, 99), 3, {"smallest_file_bits": 40000, "full_space_bits": 3}),
        ("E1", searches(1.25), 8, {"lowest_ratio": 1, "highest_ratio": 1.25}),
        ("E2", descents(True, False), 2, {"tasks_solved": 1, "share_of_computation": 0.25}),
        ("A3", ranked(*"++-----"), 7, {"rank_correlation": -3 / 7, "runs": 21, "best_score_unsolved": 7}),
        ("A4", stalls(STUCK), 1, {"stuck_share": 8.99 / 9.89, "stuck_cells": 9}),
        ("D1", predictors("distinct", "distinct", "score"), 3, {"gain": 1 / 3, "distinct_auc": 2 / 3}),
        (
            "D2",
            counts([13, 14, 100], [50] * 21 + [1] * 4 + [100]),
            29,
            {"auc": 44.5 / 78, "clears_bar": False, "first_auc": 2 / 3, "few_runs": 5, "first_few_runs": 1},
        ),
        ("C3", checkpoints("-P-", "-P-", "N-+"), 3, {"gain": 1 / 3, "last": 1 / 3, "fewest_distinct": 2 / 3}),
        ("C3", checkpoints("-P--", "N+++"), 2, {"gain_over_average": 0}),
        ("C3", checkpoints("-P--", "-P++"), 2, {"gain_over_average": 0.5}),
        ("L4", starts(better=2), 5, {"better_than_random": 2, "tasks_lost": 5}),
        ("T1", adaptations(4, 2), 120, {"gain": 2 / 120, "wrong_token_top_two": 4, "adaptation_helps": True}),
        ("T1", adaptations(0, 0), 120, {"wrong_token_changed_cells_gain": 0.5, "copy_changed_cells": 0.25}),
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
    table = Tables({"stage": ["empty", "a"]}.get)["stage/runs"]
    assert table.to_dict("records") == [row]
    assert table.solved.dtype == bool
