"""`python -m pipelines.profiles NAME [STAGE...]`: the study at another profile, in `runs/NAME/`."""

import argparse
import os
import subprocess
import sys

from arc_tasks import InputError
from pipelines.checkout import ROOT
from pipelines.profiles import PROFILES, commit, prepare
from pipelines.study import read_yaml


def main() -> int:
    parser = argparse.ArgumentParser("python -m pipelines.profiles", description="Run another profile.")
    parser.add_argument("name", choices=sorted(path.stem for path in PROFILES.glob("*.yaml")))
    parser.add_argument("stages", nargs="*", help="only these, and what they need; all by default")
    arguments = parser.parse_args()
    name, stages, folder = arguments.name, arguments.stages, ROOT / "runs" / arguments.name
    try:
        study = prepare(folder, read_yaml(PROFILES / f"{name}.yaml"))
    except InputError as error:
        print(error, file=sys.stderr)
        return 2
    print(f"Running the study at the {name} profile, in runs/{name}/.\n", flush=True)
    os.chdir(folder)
    # With nothing to skip, the stages share one process: starting them is most of what short ones cost.
    fresh = name == "quick" and not stages and not (folder / "dvc.lock").exists()
    commands = [["pipelines", "all"], ["dvc", "commit", "-f"]] if fresh else [["dvc", "repro", *stages]]
    for command in commands:
        if status := subprocess.run([sys.executable, "-m", *command]).returncode:
            return status
    commit(folder, f"Run {' '.join(stages) or 'every stage'}")
    if not stages:
        runs = study.evidence()["baseline/runs"]
        print(f"\nSolved {runs.solved.sum()} of {len(runs)} real ARC tasks in {study.baseline.steps} steps.")
        print(f"Their pictures are in runs/{name}/runs/pictures/baseline/\n{study.claims.caveat or ''}")
        print(f"The report is runs/{name}/results/report.md")
    return 0


if __name__ == "__main__":
    sys.exit(main())
