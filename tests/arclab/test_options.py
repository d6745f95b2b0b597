"""Any option that the user typed takes effect, or is refused."""

from dataclasses import fields
from types import SimpleNamespace

import pytest

from arc_tasks import InputError
from arclab.cli.solve import Request
from arclab.execution.spec import describe
from arclab.methods import METHODS

NETWORKS, TRAINED = {"compressarc", "conditioned"}, {"compressarc", "conditioned", "qwen"}
OPTIONS = [
    ("effort", "1", {"search", "ensemble"}),
    ("steps", 100, TRAINED),
    ("learning_rate", "0.01", TRAINED),
    ("seed", "0", TRAINED | {"ensemble"}),
    ("backend", "auto", NETWORKS | {"ensemble"}),
    ("backend", "torch", NETWORKS | {"ensemble"}),
    ("subspace", "9", {"compressarc"}),
    ("optimizer", "adam", NETWORKS),
    ("optimizer", "muon", NETWORKS),
    ("optimizer", "es", {"compressarc"}),
    ("bits", "4", {"compressarc"}),
    ("model", "mine", {"qwen"}),
    ("loss", "focal", {"qwen"}),
    ("views", "8", {"qwen"}),
]
OTHER_VALUES = {
    "layer_steps": "shift",
    "betas": "0.1+0.2",
    "schedule": "linear",
    "optimizer": "torch.optim:SGD",
}
OTHER_VALUES |= {"loss": "focal", "backend": "torch", "cutoff": 0.5, "stop_share": 0.5}
OTHER_VALUES |= {"start_from": "paint ?", "without": "stamp", "skip": "views"}


def test_the_table_has_every_option_that_is_a_setting():
    others = {
        "sources",
        "method",
        "settings",
        "seeds",
        "jobs",
        "out",
        "device",
        "time_limit",
        "scheduler",
        "wandb",
        "start_from",  # it names a file: see test_run.py
    }
    assert {each.name for each in fields(Request)} - others == {name for name, _, _ in OPTIONS}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("name", "value", "takers"), OPTIONS)
def test_every_option_against_every_method(method, name, value, takers):
    request = Request([], method, **{name: value})
    if method in takers:
        found = getattr(request.make_method(), name)
        assert found == type(found)(value)
    else:
        with pytest.raises(InputError, match=r"is an option of --method|muon|gradients"):
            request.make_method()


@pytest.mark.parametrize("method", METHODS)
def test_every_setting_makes_another_run_or_is_refused(method):
    def run(*settings):
        made = Request([], method, list(settings)).make_method()
        vars(made)["source"] = SimpleNamespace(digest=getattr(made, "model", ""))
        return describe(made), made.steps, getattr(made, "bits", None), getattr(made, "sample_every", None)

    refused = set()
    for name, default in METHODS[method]().settings().items():
        value = OTHER_VALUES.get(name, not default if isinstance(default, bool) else 4 if default == 2 else 2)
        try:
            assert run(f"{name}={value}") != run(), name
        except InputError:
            refused.add(name)
    idle = {"population", "perturbation", "scale_steps", "schedule_steps"}
    assert refused == {"compressarc": idle, "conditioned": idle | {"subspace"}, "qwen": {"gamma"}}.get(
        method, {"primitives"}
    )


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("solve --steps 5", "--steps is an option of --method compressarc or --method conditioned or"),
        (
            "solve --set layers=2",
            "layers is an option of --method compressarc or --method conditioned, not of ens",
        ),
        (
            "solve --method compressarc --effort 2",
            "--effort is an option of --method search or --method ensemble",
        ),
        ("solve --method search --seeds 2", "--seeds is an option of"),
        ("solve --method search --device cuda", "--device cuda has no effect"),
        ("solve --method search --effort 1e308", "effort must be less than"),
        ("solve --effort 1e308", "effort must be less than"),
        ("solve --set search_effort=1e308", "effort must be"),
        ("solve --method qwen --loss wrong-token", "'wrong_token'"),
        ("compare --arm a:method=search --steps 5", "--steps has no effect"),
        ("compare --arm a:method=search --seeds 5", "--seeds has no effect"),
        ("compare --arm a:method=search --device cuda", "--device cuda has no effect"),
    ],
)
def test_a_refusal_says_why(arclab, command, cause):
    done = arclab(*command.split(), "3c9b0459")
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert cause in done.err


def test_evolution_has_the_same_defaults_in_python():
    typed = Request([], "compressarc", optimizer="es", subspace="9").make_method()
    assert typed == METHODS["compressarc"](optimizer="es", subspace=9)
    assert (typed.steps, typed.scale_steps) == (1500, True)
