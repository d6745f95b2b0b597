"""`python -m pipelines.profiles NAME [STAGE...]`: the study at another profile, in `runs/NAME/`."""

import argparse
import sys

from arc_tasks import InputError
from pipelines.params.study import read_yaml
from pipelines.profiles import PROFILES, ROOT, dvc, prepare, summary


def main() -> int:
    parser = argparse.ArgumentParser("python -m pipelines.profiles", description="Run another profile.")
    parser.add_argument("name", choices=sorted(path.stem for path in PROFILES.glob("*.yaml")))
    parser.add_argument("stages", nargs="*", help="only these, and what they need; all by default")
    arguments = parser.parse_args()
    name, stages, folder = arguments.name, arguments.stages, ROOT / "runs" / arguments.name
    try:
        study = prepare(folder, read_yaml(PROFILES / f"{name}.yaml"), store=ROOT / "runs" / "store")
    except InputError as error:
        print(error, file=sys.stderr)
        return 2
    print(f"Running the study at the {name} profile, in runs/{name}/.\n", flush=True)
    if status := dvc(folder, "repro", *stages).returncode:
        return status
    if name == "quick" and not stages:
        print(f"\n{summary(folder, study)}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
