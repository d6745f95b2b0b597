"""`python -m pipelines STAGE [PART]`: check all the params, then run one stage on this checkout's code."""

import argparse
import os
import runpy
import sys
from collections.abc import Iterable
from pathlib import Path


def parse(stages: Iterable[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m pipelines", description=f"The stages are {', '.join(stages)}."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="STAGE or command")
    for stage in stages:
        commands.add_parser(stage).add_argument("part", nargs="?", help="what follows the @ in DVC's name")
    commands.add_parser("all", help="run each stage in turn, changed or not")
    again = commands.add_parser(
        "reproduce", help="run stages from nothing, and compare with the recorded figures"
    )
    again.add_argument("targets", nargs="*", metavar="STAGE[@PART]", help="the whole study by default")
    again.add_argument("--cost", action="store_true", help="only print what it would cost")
    compare = commands.add_parser("compare", help="compare the figures in two folders of results")
    compare.add_argument("old", type=Path)
    compare.add_argument("new", type=Path)
    return parser.parse_args()


def main() -> int:
    startup = Path(__file__).resolve().with_name("startup")
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(startup), os.environ.get("PYTHONPATH")]))
    runpy.run_path(str(startup / "sitecustomize.py"))  # before any of the packages is imported

    from arc_tasks import InputError
    from arclab import RunsFailed
    from pipelines.comparison import compare
    from pipelines.reproduction import reproduce
    from pipelines.study import PARAMS, STAGES, check, read_yaml

    arguments = parse(STAGES)
    try:
        if arguments.command == "compare":
            print(compare(arguments.old, arguments.new))
            return 0
        study = check(read_yaml(PARAMS))
        if arguments.command == "reproduce":
            reproduce(study, arguments.targets, only_cost=arguments.cost)
        else:
            study.run(
                *(study.steps() if arguments.command == "all" else [(arguments.command, arguments.part)])
            )
    except (InputError, RunsFailed) as error:
        print(error, file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from the stored runs.", file=sys.stderr)
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
