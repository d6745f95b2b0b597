"""`python -m pipelines STAGE [PART]`: check all the params, then run one stage on this checkout's code."""

import argparse
import os
import runpy
import sys
from pathlib import Path


def main() -> int:
    startup = Path(__file__).resolve().with_name("startup")
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(startup), os.environ.get("PYTHONPATH")]))
    runpy.run_path(str(startup / "sitecustomize.py"))  # before any of the packages is imported

    from arc_tasks import InputError
    from arclab import RunsFailed
    from pipelines.study import PARAMS, STAGES, check, read_yaml

    parser = argparse.ArgumentParser("python -m pipelines", description="Run one stage of the study.")
    parser.add_argument("stage", choices=[*STAGES, "all"], help="`all` runs each in turn, changed or not")
    parser.add_argument("part", nargs="?", help="what follows the @ in the stage's name in DVC")
    arguments = parser.parse_args()
    try:
        study = check(read_yaml(PARAMS))
        study.run(*(study.steps() if arguments.stage == "all" else [(arguments.stage, arguments.part)]))
    except (InputError, RunsFailed) as error:
        print(error, file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
