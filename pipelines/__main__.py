"""`python -m pipelines STAGE [PART]`, as `dvc.yaml` calls it: check all the params, then run one stage.

No stage depends on this file, `formats.py`, `params/study.py` or `tracked.py`, so none may change a table.
"""

import argparse
import sys
from importlib import import_module

from arc_tasks import InputError
from arclab import RunsFailed
from pipelines.formats import mark_results
from pipelines.params.study import PARAMS, STAGES, TABLE_STAGES, Study, check, read_yaml


def main() -> int:
    parser = argparse.ArgumentParser("python -m pipelines", description="Run one stage of the study.")
    parser.add_argument("stage", choices=STAGES)
    parser.add_argument("part", nargs="?", help="what follows the @ in the stage's name in DVC")
    arguments = parser.parse_args()
    try:
        run_stage(check(read_yaml(PARAMS)), arguments.stage, arguments.part)
    except (InputError, RunsFailed) as error:
        print(error, file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    return 0


def run_stage(study: Study, stage: str, part: str | None = None) -> None:
    parts = study.parts(stage)
    if part not in (parts or [None]):
        raise InputError(f"{stage} takes " + (f"one of the parts {', '.join(parts)}" if parts else "no part"))
    mark_results()
    module, params = import_module(f"pipelines.{stage}"), study.section(stage)
    if stage in TABLE_STAGES:
        module.main(params, {name: study.parts(name) for name in STAGES})
        return

    from pipelines.tracked import TrackedLab

    with TrackedLab(stage, study.compute) as lab:
        module.main(params, lab, *([part] if part else []))
    lab.publish()


if __name__ == "__main__":
    sys.exit(main())
