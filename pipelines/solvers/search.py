"""The program search: tasks solved against effort, how true its chances are, and which primitives it uses."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Literal

import arc_tasks
from arc_diagnostics import wilson
from arc_tasks.checks import parse_grid
from arc_tasks.settings import Count, CountOrZero, Positive
from arclab import Run, RunSpec
from arclab.methods import SearchMethod, choice
from pipelines.blocks import Block, Named, Several
from pipelines.solvers.made_tasks import KINDS, made
from pipelines.tables import Row, write_table
from pipelines.tracked import TrackedLab
from program_search import parse
from program_search.chances import features
from program_search.prices import ODDS
from program_search.primitives import ON_OBJECTS, PRIMITIVES

FOLDS, LIKELY = 5, 0.5


class Made(Block):
    seeds: Several[CountOrZero]
    fresh: Count
    """Further examples of each task, on which its first attempt's program is run."""
    effort: Positive


class Params(Block):
    efforts: Named[Literal["arc1/design", "arc2/design", "arc1/check"], Several[Positive]]
    smallest: Count | None
    """Only so many tasks of each set."""
    made: Made


def main(params: Params, lab: TrackedLab) -> None:
    totals: list[Row] = []
    design: dict[str, tuple[Run, arc_tasks.Answer, Row]] = {}
    uses: set[tuple[str, str]] = set()
    for name, efforts in params.efforts.items():
        tasks = arc_tasks.smallest(arc_tasks.load_all(name), params.smallest)
        answers = arc_tasks.load_answers(name)
        for effort in sorted(efforts):
            runs = lab.run_all([RunSpec(task, SearchMethod(effort=effort)) for task in tasks])
            rows = [judge(run, answers[run.spec.task.id]) for run in runs]
            totals.append({"set": name, "effort": effort, **total(rows)})
            if name != "arc1/check":  # of which only totals are written
                for run, row in zip(runs, rows, strict=True):
                    id = run.spec.task.id
                    design[id] = run, answers[id], {"set": name, "effort": effort, **row}
                    uses |= {(id, used) for used in run.primitives(answers[id][0])}
    write_table("search/efforts", totals)
    write_table("search/design", [row for _, _, row in design.values()])
    write_table(
        "search/odds",
        list(
            odds(
                [
                    column
                    for run, answer, row in design.values()
                    for column in columns(run, answer, row["set"])
                ]
            )
        ),
    )
    write_table("search/made", list(made_rows(params.made, lab, uses)))

    in_any = Counter(used for _, used in uses)
    in_best = Counter(
        used for _, _, row in design.values() if row["solved"] for used in row["primitives"].split()
    )
    names = sorted(primitive.name for primitive in (*PRIMITIVES, *ON_OBJECTS))
    rows = [{"primitive": name, "tasks": in_any[name], "in_best": in_best[name]} for name in names]
    write_table("search/primitives", rows)


def made_rows(params: Made, lab: TrackedLab, uses: set[tuple[str, str]]) -> Iterator[Row]:
    """Adds each task's primitives to `uses`."""
    tasks = [made(kind, seed, params.fresh) for kind in KINDS for seed in params.seeds]
    runs = lab.run_all([RunSpec(task, SearchMethod(effort=params.effort)) for task, _ in tasks])
    for run, (task, examples) in zip(runs, tasks, strict=True):
        best = run.prediction.candidates[0][0]
        program, outputs = (
            parse(best.evidence["program"]),
            [parse_grid(each["output"], task.id) for each in examples],
        )
        fresh = sum(
            program(each["input"]) == output for each, output in zip(examples[1:], outputs[1:], strict=True)
        )
        uses |= {(task.id, used) for used in run.primitives(outputs[0])}
        yield {
            "task": task.id,
            "solved": run.prediction.solves(outputs[:1]),
            "chance": round(best.weight, 3),
            "fresh_right": fresh,
            "fresh": params.fresh,
        }


def columns(run: Run, answer: arc_tasks.Answer, name: str) -> Iterator[choice.Column]:
    for ranked, truth in zip(run.prediction.candidates, answer, strict=True):
        yield [
            {**each.evidence, "right": each.grid == truth, "well known": name == "arc1/design"}
            for each in ranked
        ]


def odds(known: Sequence[choice.Column]) -> Iterator[Row]:
    """The search's odds beside fitted ones. A fit's loss is measured on the tests that it hasn't seen.

    Well-known tasks are right more often. The fit has a weight for that, which the search leaves out.
    """

    def rows_of(column: choice.Column) -> list[dict[str, float]]:
        return [row | {"well known": column[0]["well known"]} for row in features(column)]

    def loss(column: choice.Column, weights: choice.Weights) -> float:
        found = choice.chances(column, weights, rows_of)
        return -math.log(sum(found[[each["right"] for each in column]]) or 1 - found.sum())

    folds = [
        choice.fit([each for n, each in enumerate(known) if n % FOLDS != fold], rows_of)
        for fold in range(FOLDS)
    ]
    fitted = choice.fit(known, rows_of)
    in_use = ODDS | {"well known": fitted["well known"]}
    for name, weights, tried in (("in use", in_use, [in_use] * FOLDS), ("fitted", fitted, folds)):
        yield {
            "odds": name,
            **weights,
            "loss": fmean(loss(each, tried[n % FOLDS]) for n, each in enumerate(known)),
        }


def judge(run: Run, answer: arc_tasks.Answer) -> Row:
    """The program is that of the right attempt at the first test input, or else of the first attempt."""
    attempts = (prediction := run.prediction).candidates[0][:2]
    shown = next((candidate for candidate in attempts if candidate.grid == answer[0]), attempts[0])
    return {
        "task": run.spec.task.id,
        "solved": prediction.solves(answer),
        "first_attempt": prediction.solves(answer, within=1),
        "likely": all(each.evidence["exact"] and each.weight >= LIKELY for each, *_ in prediction.candidates),
        "work": run.work,
        **{name: shown.evidence[name] for name in ("exact", "bits", "primitives")},
    }


def total(rows: list[Row]) -> Row:
    share = wilson([row["solved"] for row in rows])
    counts = {name: sum(row[name] for row in rows) for name in ("solved", "first_attempt", "exact", "likely")}
    counts["likely_and_right"] = sum(row["likely"] and row["first_attempt"] for row in rows)
    work = fmean(row["work"] for row in rows)
    return {"tasks": len(rows), **counts, "low": share.low, "high": share.high, "work": work}
