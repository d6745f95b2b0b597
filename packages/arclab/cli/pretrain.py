"""`arclab pretrain`. Lightning's parser reads its options, so Typer hands them on as they are."""

from importlib.util import find_spec

import typer

from arc_tasks import InputError

HANDED_ON = {"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []}


def pretrain(context: typer.Context) -> None:
    """Train the language model of --method qwen on your tasks."""
    if not all(map(find_spec, ("jsonargparse", "peft", "transformers"))):
        raise InputError("pretrain needs libraries that are missing: install arclab with its qwen extra")
    from arclab.cli.pretraining import run
    from arclab.cli.pretraining_options import parse

    run(parse(context.args))
