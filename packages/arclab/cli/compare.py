"""`arclab compare`."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import typer
from typer import Option

import arc_tasks
from arc_tasks import InputError
from arc_tasks.errors import counted
from arclab.cli import options
from arclab.cli.messages import FAILED, INTERRUPTED, refusing, say, say_failures, show, show_table
from arclab.cli.options import DeviceName, assignments
from arclab.cli.output import OutputFolder
from arclab.comparison import Comparison, draw
from arclab.execution.method import Method
from arclab.methods import make_arm

_FIGURES, _PICTURE = "comparison.json", "comparison.png"
_NAMED = 12


def compare(
    sources: options.Tasks,
    arms: Annotated[
        list[str],
        Option(
            "--arm",
            metavar="NAME[:KEY=VALUE,...]",
            help="Settings, and method=NAME. The first is the one to beat.",
        ),
    ],
    seeds: options.Seeds = 1,
    steps: options.Steps = None,
    smallest: Annotated[
        int | None, Option(min=1, metavar="N", help="Only the N tasks with fewest cells.")
    ] = None,
    out: options.Out = "out",
    as_json: options.JsonOption = False,
    jobs: options.Jobs = None,
    device: options.Device = DeviceName.auto,
    scheduler: options.SchedulerAddress = None,
) -> None:
    """Run variants on the same tasks and seeds, and say whether one is better."""
    methods, folder = _arms(arms, steps), OutputFolder(out)
    if seeds > 1 and not any("seed" in method.setting_names() for method in methods.values()):
        raise InputError("--seeds has no effect, since no arm has a seed")
    tasks = arc_tasks.load_all(sources)
    answers = arc_tasks.load_answers(sources, tasks)
    tasks = arc_tasks.smallest((task for task in tasks if task.id in answers), smallest)

    with folder.lab(accelerator=device.value, jobs=jobs, scheduler=scheduler) as lab:
        with refusing():
            comparison = Comparison.plan(lab, methods, tasks, seeds=seeds)
        options.require_device(device, comparison.all_results)
        folder.prepare(_FIGURES, _PICTURE)
        try:
            lab.run(comparison.all_results, watch=say_failures)
        except KeyboardInterrupt:
            say("interrupted; run the same command again to go on")
            raise typer.Exit(INTERRUPTED) from None
        if failed := sum(result.error is not None for result in comparison.all_results):
            say(f"there is no verdict, since {counted(failed, 'task')} failed; the other runs are stored")
            raise typer.Exit(FAILED)
        figures = comparison.judge(answers)
        text = folder.write_json(_FIGURES, {"seeds": seeds, "arms": figures})
        folder.write_picture(_PICTURE, lambda: draw(figures))
    if as_json:
        show(text)
    else:
        _show(figures, len(tasks))
        show(f"Wrote {folder.path / _FIGURES} and {_PICTURE}.", as_one_line=True)


def _arms(texts: Sequence[str], steps: int | None) -> dict[str, Method]:
    arms = {}
    for text in texts:
        name, _, settings = text.partition(":")
        if not name or "=" in name or name in arms:
            raise InputError(f"--arm {text}: each arm starts with a name of its own, as in deep:layers=6")
        with arc_tasks.errors.located(f"--arm {name}"):
            arms[name] = make_arm(assignments(filter(None, settings.split(","))), steps)
    if steps and not any(arm.settings().get("steps") == steps for arm in arms.values()):
        raise InputError("--steps has no effect, since no arm takes it")
    return arms


def _show(arms: Mapping[str, Mapping[str, Any]], tasks: int) -> None:
    rows = []
    for name, arm in arms.items():
        row = {
            "arm": name,
            f"solved\nof {tasks}": f"{arm['solved']:.4g}",
            "work\na run": f"{arm['work']:.1f}",
        }
        row["CPU s\na run"] = "-" if arm["cpu_seconds"] is None else f"{arm['cpu_seconds']:.1f}"
        if "verdict" in arm:
            row["difference,\npoints"] = f"{100 * arm['difference']:+.1f}"
            row["95%\ninterval"] = " to ".join(f"{100 * end:+.1f}" for end in arm["interval"])
            row["verdict"] = arm["verdict"]
        rows.append(row)
    show_table(rows, words=1)
    show("")
    first, *others = arms
    for name in others:
        for outcome in ("won", "lost"):
            ids = arms[name][outcome]
            named = ": " * bool(ids) + ", ".join(ids[:_NAMED]) + ", ..." * (len(ids) > _NAMED)
            show(f"{name} {outcome} {counted(len(ids), 'task')} against {first}{named}", as_one_line=True)
