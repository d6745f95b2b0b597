"""Runs stages again from nothing, in a folder with its own tables and run store, and compares the figures."""

import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import chdir
from itertools import groupby, zip_longest
from pathlib import Path

from arc_tasks import InputError, write_atomically
from pipelines.checkout import ROOT, digest
from pipelines.comparison import compare
from pipelines.report.findings import Claim, Evidence
from pipelines.study import Step, Study, declared, definition, takes_lab
from pipelines.tables import RESULTS

_BOOKKEEPING = ("digests", "fingerprints")


def reproduce(study: Study, targets: Sequence[str], *, only_cost: bool = False) -> None:
    steps = plan(study, targets)
    recorded, folder = RESULTS.absolute(), Path("runs", "reproduced", _name_folder(study, steps)).absolute()
    done = [step for step in steps if (folder / "done" / _name(step)).exists()]
    print(_costs(study, steps), flush=True)
    if done:
        print(f"\nSteps made earlier: {len(done)} of {len(steps)}. To start anew, delete {folder}")
    if only_cost:
        return
    written = [path for step in steps for path in _paths(step, "outs")]
    if not done:
        _copy_results(folder, without=written)
    os.environ["DVC_ROOT"] = str(folder)  # where a stage keeps its runs
    with chdir(folder):
        for place, step in list(enumerate(steps))[len(done) :]:
            left = f", with {hours:.2f} core-hours to go" if (hours := _hours(study, steps[place:])) else ""
            print(f"\n[{place + 1}/{len(steps)}] {_name(step)}{left}", flush=True)
            study.run(step)
            write_atomically(Path("done", _name(step)), b"")
        files = (file for path in written for file in (path, *sorted(path.glob("*"))))
        tables = [file.relative_to(RESULTS) for file in files if file.suffix == ".csv"]
        claims = list(_claims_on(study, steps))
    sources = [*claims, *(table.with_suffix("").as_posix() for table in tables)]
    parts = [compare(recorded, folder / RESULTS, sources), _changes(recorded, folder / RESULTS, tables)]
    if claims and targets:
        parts.append("Where a claim also reads parts that didn't run, it took their recorded tables.")
    write_atomically(folder / "comparison.md", (text := "\n\n".join(parts) + "\n").encode())
    print(f"\n{text}\nThis comparison and the new tables are in {folder}")


def plan(study: Study, targets: Sequence[str]) -> list[Step]:
    """The targets, the stages whose tables they read, and those that only read the new tables."""
    steps = [step for step in study.steps() if step[0] not in _BOOKKEEPING]
    chosen = set() if targets else set(steps)
    for target in targets:
        if not (named := [step for step in steps if target in (step[0], _name(step))]):
            known = [_name(step) for step in steps if step[0] == target.partition("@")[0]]
            known = known or list(dict.fromkeys(stage for stage, _ in steps))
            raise InputError(f"{target} is no stage or part; choose from {', '.join(known)}")
        chosen.update(named)
    for step in reversed(steps):
        if any(_reads(later, step) for later in chosen):
            chosen.add(step)
    for step in steps:
        if not takes_lab(step[0]) and any(_reads(step, earlier) for earlier in chosen):
            chosen.add(step)
    return [step for step in steps if step in chosen]


def _name(step: Step) -> str:
    return "@".join(filter(None, step))


def _paths(step: Step, field: str) -> list[Path]:
    """A step's `deps` or `outs` in `dvc.yaml`."""
    listed, part = definition(step[0]).get(field, ()), step[1] or ""
    names = (each if isinstance(each, str) else next(iter(each)) for each in listed)
    return [Path(name.replace("${key}", part).replace("${item}", part)) for name in names]


def _reads(step: Step, other: Step) -> bool:
    outs = _paths(other, "outs")
    return any(
        out.is_relative_to(dep) or dep.is_relative_to(out) for dep in _paths(step, "deps") for out in outs
    )


def _name_folder(study: Study, steps: Sequence[Step]) -> str:
    """Only the same steps, settings and code go on from each other. How many workers run them is free."""
    settings = study.model_dump_json(exclude={"compute", "upload"})
    content = repr((steps, settings, digest(ROOT), digest(ROOT, "pipelines/**/*.py")))
    return f"{_name(steps[0])}-{hashlib.sha256(content.encode()).hexdigest()[:8]}"


def _copy_results(folder: Path, without: Sequence[Path]) -> None:
    """Tables that are to be made again are left out, so that no recorded one can pass for a new one."""

    def left_out(place: str, names: list[str]) -> list[str]:
        return [name for name in names if Path(place, name) in without]

    shutil.copytree(RESULTS, folder / RESULTS, ignore=left_out, dirs_exist_ok=True)


def _hours(study: Study, steps: Iterable[Step]) -> float:
    """A stage's parts are taken to cost the same."""
    costs = ((definition(stage).get("meta", {}), study.parts(stage)) for stage, _ in steps)
    return sum(meta.get("core_hours", 0) / max(len(parts), 1) for meta, parts in costs)


def _costs(study: Study, steps: Sequence[Step]) -> str:
    rows = [(stage, list(own)) for stage, own in groupby(steps, key=lambda step: step[0])]
    lines = [f"{'stage':16}{'parts':>6}  core-hours"]
    for name, own in [*rows, ("in all", list(steps))]:
        otherwise = "not stated" if any(takes_lab(stage) for stage, _ in own) else "seconds"
        cost = f"{hours:.2f}" if (hours := _hours(study, own)) else otherwise
        lines.append(f"{name:16}{len(own):6}{cost:>12}")
    return "\n".join(lines)


def _claims_on(study: Study, steps: Sequence[Step]) -> Iterator[str]:
    """The claims whose rules read a table of these steps. The others' figures weren't measured again."""
    stages, hasty = {stage for stage, _ in steps}, study.claims.model_copy(update={"resamples": 2})
    for claim in declared(Claim) if "claims" in stages else ():
        claim.judge(read := Evidence(study.parts, hasty))
        if any(table.split("/")[-2] in stages for table in read):
            yield claim.id


def _changes(old: Path, new: Path, tables: Sequence[Path]) -> str:
    lines = []
    for table in tables:
        before = (old / table).read_text().splitlines() if (old / table).exists() else []
        pairs = list(zip_longest(before, (new / table).read_text().splitlines()))
        if count := sum(one != other for one, other in pairs):
            lines.append(f"- {table}: {count} of {len(pairs)} lines differ")
    same = (
        f"{len(tables) - len(lines)} of the {len(tables)} new tables equal the recorded ones in every cell."
    )
    return "\n".join(["### Tables\n", same, *lines])
