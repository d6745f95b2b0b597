"""`arclab inspect`: writes pages from the runs that a solve has stored."""

from collections.abc import Sequence

import typer

import arc_tasks
from arc_tasks import InputError, file_name
from arc_tasks.errors import counted, shorten
from arclab.cli.answers import answers_for
from arclab.cli.messages import FAILED, refusing, say, show
from arclab.cli.output import OutputFolder
from arclab.cli.solve import Request, with_solve_options
from arclab.execution.result import Result
from arclab.execution.spec import RunSpec
from arclab.execution.store import Store

PAGES = "pages"
INDEX = f"{PAGES}/index.html"


@with_solve_options
def inspect(request: Request) -> None:
    """Write a page for each task from its stored runs.

    Give it the options of the solve. It solves nothing.
    """
    from arclab.pages.index import Entry, joining_pages  # Jinja would slow the other commands' start
    from arclab.pages.task_page import task_page

    method, folder, tasks = (
        request.make_method(),
        OutputFolder(request.out),
        arc_tasks.load_all(request.sources),
    )
    with folder.lab(**request.compute) as lab:
        lab.shows_earlier_versions = True
        with refusing():
            results = lab.stored((RunSpec(task, method) for task in tasks), seeds=request.seeds)
        stored = [result for result in results if result.status != "not started"]
        absent = [result for result in results if result not in stored]
        if not stored:
            raise InputError(_no_run(absent, lab.store, folder))
        if (folder.path / PAGES).is_file():
            raise InputError(f"--out {folder.path}: its {PAGES} is a file, not a folder")
        if old := sum(not lab.store.run(result.runs[0].key).path.is_dir() for result in stored):
            say(f"{counted(old, 'task')} had only the run of an earlier release, which is shown")
        folder.prepare(INDEX)
        answers = answers_for(stored, request.sources)
        try:
            for result in stored:
                entry = Entry.of(method, result, answer := answers.get(result.task.id))
                page = task_page(entry, result, lab, answer)
                folder.write(f"{PAGES}/{entry.folder}/{file_name(result.task.id)}.html", page)
        finally:
            for name, page in joining_pages(folder.path / PAGES, [result.task.id for result in stored]):
                folder.write(f"{PAGES}/{name}", page)
    show(f"Wrote {counted(len(stored), 'page')}. Open {folder.path / INDEX}", as_one_line=True)
    if absent:
        say(_no_run(absent, lab.store, folder))
        raise typer.Exit(FAILED)


def _no_run(absent: Sequence[Result], store: Store, folder: OutputFolder) -> str:
    """It names the task's other runs, since the usual cause is an option that was left out."""
    id = absent[0].task.id
    more = f" and {counted(len(absent) - 1, 'other')}" if absent[1:] else ""
    others = {
        " ".join([about["method"], *(f"{name}={value}" for name, value in about["settings"].items())])
        for run in store.runs()
        if (about := run.about()).get("task") == id and any(run.path.glob("*.safetensors"))
    }
    return (
        f"{folder.path} has no run with these options for task {id!r}{more}; "
        "solve first, or give the options of the solve"
        + (f" (stored: {shorten('; '.join(sorted(others)), 200)})" if others else "")
    )
