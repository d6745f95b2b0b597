"""R1 and T1."""

from pipelines.report.drawing import GREY, estimates, label, panels
from pipelines.report.sections import Evidence, Section, listed, number, table


def replica(evidence: Evidence) -> Section:
    runs = evidence.tables["replica/runs"]
    arms = list(runs.arm.unique())
    figure, [axes] = panels(1, height=2.8)
    axes.axvline(0, color=GREY, linestyle=":")
    gains = {_words(arm): "gain" if arm == "circular" else f"{arm}_gain" for arm in arms if arm != "one_hot"}
    estimates(axes, evidence.claims["R1"], gains, scale=100)
    label(axes, "Gain over one-hot targets", "points of test accuracy on the cells that change")

    method = (
        "The source names no model, data or split, so the claim is tested in spirit. A small cellular "
        f"automaton is trained afresh on each of {runs.task.nunique()} tasks that keep their grids' size, "
        f"on {runs.seed.nunique()} seeds, under {len(arms)} kinds of target. Each has the learning rate "
        "that did best for it on other tasks."
    )
    columns = {"demonstration grids": "demonstration_grids", "test grids": "test_grids"}
    columns |= {"changed test cells": "test_changed_cells"}
    rates = runs.groupby("arm").learning_rate.first()
    rows = [
        [
            _words(arm),
            number(rates[arm]),
            *(evidence.measured("R1", f"{{{arm}_{name}:.1%}}") for name in columns.values()),
        ]
        for arm in arms
    ]
    findings = [
        evidence.measured("R1", "Circular targets gain {gain!i:+.1%} of changed test cells over one-hot. ")
        + "The last three columns are the shares that are right.",
        table(["", "learning rate", *columns], rows),
    ]
    return Section("Replica losses", ("R1",), "replica", method, figure, "\n\n".join(findings))


def wrong_token(evidence: Evidence) -> Section:
    runs, search, claim = (
        evidence.tables["qwen_adapt/runs"],
        evidence.tables["qwen_search/runs"],
        evidence.claims["T1"],
    )
    [model], arms = evidence.tables["qwen_pretrain/run"].itertuples(), list(runs.arm.unique())
    figure, row = panels(3, height=3, sharey=True)
    others = [arm for arm in arms if arm not in ("copy", "cross_entropy")]
    gains = (
        ("Solved by the top two", "top_two", 100, "points of tasks"),
        ("Changed cells right", "changed_cells", 100, "points"),
        ("The answer's likelihood", "log_likelihood", 1, "nats a token"),
    )
    for axes, (title, name, scale, unit) in zip(row, gains, strict=True):
        axes.axvline(0, color=GREY, linestyle=":")
        estimates(axes, claim, {_words(arm): f"{arm}_{name}_gain" for arm in others}, scale=scale)
        label(axes, title, f"{unit}, over cross-entropy")

    method = (
        f"A Qwen3 of {model.parameters:,} parameters is pretrained for {model.steps:,} steps on "
        f"{model.tasks} tasks. A fresh LoRA is then adapted to each of {runs.task.nunique()} held-out tasks "
        f"of {listed(runs.split.unique())}, with the same data, order, seeds and decoding under every loss. "
        f"The settings, {listed(search.arm[search.chosen].unique())}, did best of "
        f"{search.arm.nunique() - 2} under cross-entropy on {search.task.nunique()} development tasks. No "
        "example is in two of these sets."
    )
    if claim["verdict"] == "not run at this scale":
        method = f"**This is a small-scale result. T1 itself was not run at this scale.** {method}"
    columns = {"any candidate": "any", "greedy or above the cutoff": "cutoff", "the best few": "best"}
    columns |= {"top two": "top_two", "cells": "cell_accuracy:.1%", "changed cells": "changed_cells:.1%"}
    columns |= {"log-likelihood a token": "log_likelihood:.3f"}
    rows = [
        [_words(arm), *(evidence.measured("T1", f"{{{arm}_{n}}}") for n in columns.values())] for arm in arms
    ]
    findings = [
        evidence.measured(
            "T1",
            "On the development tasks, adaptation gains {development_changed_cells_gain!i:+.1%} of changed "
            "cells and {development_log_likelihood_gain!i:+.2f} nats a token over the unadapted model. ",
        )
        + (
            ""
            if claim["measured"]["adaptation_helps"]
            else "**That is no clear gain, so the losses can't be told apart.** "
        )
        + "Four columns count the held-out tasks that are solved, and the others are means over tasks.",
        table(["", *columns], rows),
    ]
    return Section("The wrong-token loss", ("T1",), "qwen_adapt", method, figure, "\n\n".join(findings))


def _words(arm: str) -> str:
    return arm.replace("_", " ")
