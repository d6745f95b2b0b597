"""Every LightningModule restores its run from a checkpoint, and refuses one of another run."""

import io
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from lightning.pytorch import Callback
from lightning.pytorch.callbacks import LambdaCallback, LearningRateMonitor
from lightning.pytorch.loggers import CSVLogger
from torch import nn

import arc_losses
import qwen_adapter
from arc_optim import EvolutionSettings, SubspaceModel
from arc_optim.lightning import EndlessLoader, EvolutionModule, quiet_trainer
from arc_tasks import Example, Task
from compressarc import CompressARC, EvolvingCompressARC, Settings, conditioned
from compressarc.conditioned.training import Conditioned
from compressarc.layout import DECODER_SIZE
from grid_automaton import GridAutomaton
from qwen_adapter import Adaptation, Pretraining, PretrainingSettings
from qwen_adapter.validation import ValidatedPretraining

TASK = Task("swap", (Example(((1, 0), (0, 2)), ((2, 0), (0, 1))),), (((2, 2), (1, 0)),))
OTHER_TASK = replace(TASK, test_inputs=(((1, 2), (1, 0)),))
SHIFT = torch.linspace(-0.01, 0.01, DECODER_SIZE)
STEPS = 4


def language_model(seed=0):
    sizes = {"hidden": 16, "intermediate": 16, "layers": 1, "heads": 1, "key_value_heads": 1, "head_size": 8}
    return qwen_adapter.create(qwen_adapter.Shape(**sizes, stride=8), seed=seed)


def line(seed=0):
    layer = nn.Linear(3, 2)
    for parameter in layer.parameters():
        nn.init.ones_(parameter)
    return SubspaceModel(layer, 4, seed=seed)


def squares(model, candidate):
    return model(torch.ones(3)).square().sum()


def compressing(seed=1, task=TASK, shift=SHIFT, **settings):
    return CompressARC(task, Settings(seed=seed, subspace=50, **settings), decoder_shift=shift)


def adapting(seed=1, task=TASK, model=None, loss=None, **settings):
    settings = qwen_adapter.Settings(steps=STEPS, rank=2, seed=seed, learning_rate=0.01, **settings)
    return Adaptation(model or language_model(), task, settings, loss=loss)


def pretraining(seed=1, task=TASK):
    return Pretraining(language_model(), [task], PretrainingSettings(steps=STEPS, batch=1, seed=seed))


def evolving(seed=1, directions=0):
    return EvolutionModule(line(directions), squares, EvolutionSettings(population=4, seed=seed))


class Automaton(GridAutomaton):
    def train_dataloader(self):
        return EndlessLoader()

    def training_step(self, batch):
        return super().training_step((torch.tensor(TASK.test_inputs),) * 2)


@dataclass
class Kind:
    make: Callable
    given: Callable
    """The arguments that a checkpoint can't hold."""


KINDS = {
    "compressarc": Kind(compressing, lambda: {"task": TASK}),
    "evolving_compressarc": Kind(
        lambda **changes: EvolvingCompressARC(compressing(optimizer="es", population=2, **changes)),
        lambda: {"task": TASK},
    ),
    "evolution": Kind(evolving, lambda: {"model": line(), "loss": squares}),
    "automaton": Kind(lambda seed=1: Automaton("shuffled_ring", seed=seed), dict),
    "adaptation": Kind(adapting, lambda: {"model": language_model(), "task": TASK}),
    "pretraining": Kind(pretraining, lambda: {"model": language_model(), "tasks": [TASK]}),
}


class SaveHalfWay(Callback):
    def __init__(self, path):
        self.path = path

    def on_train_batch_end(self, trainer, *_):
        if trainer.global_step == STEPS // 2:
            trainer.save_checkpoint(self.path)


def fit(module, *callbacks, **options):
    with quiet_trainer(torch.device("cpu"), max_steps=STEPS, callbacks=list(callbacks)) as trainer:
        trainer.fit(module, **options)
    return module


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """For a kind, the checkpoint from half way through a run, and the weights at the run's end."""
    runs = {}

    def run(name):
        if name not in runs:
            path = tmp_path_factory.mktemp(name) / "half.ckpt"
            runs[name] = path, fit(KINDS[name].make(), SaveHalfWay(path)).state_dict()
        return runs[name]

    return run


def edited(path, change):
    checkpoint = torch.load(path, weights_only=True)
    change(checkpoint)
    torch.save(checkpoint, file := io.BytesIO())
    file.seek(0)
    return file


@pytest.mark.parametrize("name", KINDS)
def test_a_loaded_run_goes_on_as_an_unbroken_one(saved, name):
    path, end = saved(name)
    module = type(KINDS[name].make()).load_from_checkpoint(path, weights_only=True, **KINDS[name].given())
    torch.testing.assert_close(fit(module, ckpt_path=path).state_dict(), end, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        *((name, {"seed": 2}, "seed is 1 in the checkpoint and 2 here") for name in KINDS),
        *((name, {"task": OTHER_TASK}, "task is '") for name in ("compressarc", "adaptation")),
        ("evolving_compressarc", {"task": OTHER_TASK}, "task is '"),
        ("pretraining", {"task": OTHER_TASK}, "tasks is '"),
        ("compressarc", {"shift": None}, "decoder_shift differs"),
        ("evolving_compressarc", {"shift": 2 * SHIFT}, "decoder_shift differs"),
        ("evolution", {"directions": 5}, r"subspace seeds is \(0,\) in the checkpoint and \(5,\) here"),
        ("adaptation", {"loss": arc_losses.FocalLoss()}, "loss is .*CrossEntropyLoss.*FocalLoss"),
    ],
)
def test_another_run_is_refused(saved, name, changes, message):
    with pytest.raises(ValueError, match=message):
        fit(KINDS[name].make(**changes), ckpt_path=saved(name)[0])


def test_arguments_that_contradict_the_checkpoint_are_refused(saved):
    path = saved("compressarc")[0]
    with pytest.raises(ValueError, match=r"settings\.subspace is 50 in the checkpoint and None here"):
        CompressARC.load_from_checkpoint(path, task=TASK, settings=Settings(seed=1))
    with pytest.raises(ValueError, match="is of CompressARC, not of EvolvingCompressARC"):
        EvolvingCompressARC.load_from_checkpoint(path, task=TASK)


def test_an_adaptation_of_another_model_is_refused_and_leaves_it_alone(saved):
    model = language_model(seed=1)
    with pytest.raises(ValueError, match="adapts another model"):
        Adaptation.load_from_checkpoint(saved("adaptation")[0], model=model, task=TASK)
    torch.testing.assert_close(model.state_dict(), language_model(seed=1).state_dict(), rtol=0, atol=0)


def test_settings_of_decoding_may_differ(saved):
    assert len(fit(adapting(views=3), ckpt_path=saved("adaptation")[0]).losses) == STEPS


@pytest.mark.parametrize("name", KINDS)
def test_a_checkpoint_without_settings_still_resumes(saved, name, tmp_path):
    path, end = saved(name)
    absent = ["arclab", "losses"] if name == "adaptation" else ["arclab"]
    (old := tmp_path / "old.ckpt").write_bytes(edited(path, lambda c: [c.pop(key) for key in absent]).read())
    torch.testing.assert_close(fit(KINDS[name].make(), ckpt_path=old).state_dict(), end, rtol=0, atol=0)


def test_a_checkpoint_without_settings_opens_only_when_they_are_given(saved):
    def bare(name):
        return edited(saved(name)[0], lambda c: c.pop("arclab"))

    with pytest.raises(ValueError, match="holds no settings: pass the `settings`"):
        CompressARC.load_from_checkpoint(bare("compressarc"), task=TASK)
    given = {"task": TASK, "settings": compressing().settings, "decoder_shift": SHIFT}
    assert CompressARC.load_from_checkpoint(bare("compressarc"), **given).updates == 2
    model = KINDS["evolving_compressarc"].make().model
    assert (
        EvolvingCompressARC.load_from_checkpoint(bare("evolving_compressarc"), model=model).global_step == 2
    )
    assert Automaton.load_from_checkpoint(bare("automaton")).hparams["seed"] == 1
    with pytest.raises(ValueError, match="seed is 1 in the checkpoint and 2 here"):
        Automaton("shuffled_ring", seed=2).on_load_checkpoint(torch.load(bare("automaton")))


def test_loading_into_an_instance_is_refused_since_it_would_change_nothing(saved):
    with pytest.raises(TypeError, match="call it on the class"):
        evolving().load_from_checkpoint(saved("evolution")[0], model=line(), loss=squares)


def test_a_setting_newer_than_the_checkpoint_has_its_default(saved):
    def older():
        return edited(saved("compressarc")[0], lambda c: c["arclab"]["run"]["settings"].pop("perturbation"))

    assert CompressARC.load_from_checkpoint(older(), task=TASK).settings == compressing().settings
    with pytest.raises(ValueError, match=r"perturbation is 0\.01 in the checkpoint and 0\.5 here"):
        CompressARC.load_from_checkpoint(older(), task=TASK, settings=compressing(perturbation=0.5).settings)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c["arclab"].update(format=2), "format 2; upgrade arclab"),
        (lambda c: c["arclab"]["run"]["settings"].update(later=1), "unknown settings, later; upgrade arclab"),
    ],
)
def test_a_newer_checkpoint_is_refused(saved, change, message):
    with pytest.raises(ValueError, match=message):
        CompressARC.load_from_checkpoint(edited(saved("compressarc")[0], change), task=TASK)


def test_numpy_settings_are_saved_as_plain_numbers(tmp_path):
    fit(compressing(perturbation=np.float64(0.5)), SaveHalfWay(path := tmp_path / "half.ckpt"))
    assert CompressARC.load_from_checkpoint(path, task=TASK, weights_only=True).settings.perturbation == 0.5


MAKERS = {name: kind.make for name, kind in KINDS.items()} | {
    "conditioned_compressarc": lambda **changes: Conditioned(TASK, conditioned.Settings(seed=1, **changes)),
    "validated": lambda: ValidatedPretraining(language_model(), [TASK], pretraining().settings, [OTHER_TASK]),
}


@pytest.mark.parametrize("name", MAKERS)
def test_a_logger_gets_the_settings_and_each_step_s_own_rate(name, tmp_path):
    module, used = MAKERS[name](**{"warmup_steps": 3} if "compressarc" in name else {}), []
    logger = CSVLogger(tmp_path)
    note = LambdaCallback(
        on_before_optimizer_step=lambda _, __, adam: used.append(adam.param_groups[0]["lr"])
    )
    options = {"logger": logger, "log_every_n_steps": 1, "callbacks": [LearningRateMonitor("step"), note]}
    with quiet_trainer(torch.device("cpu"), max_steps=STEPS, **options) as trainer:
        trainer.fit(module)
    logged = pd.read_csv(Path(logger.log_dir, "metrics.csv")).filter(like="lr-").dropna()
    assert logged.iloc[:, 0].tolist() == pytest.approx(used)
    assert (len(set(used)) > 1) == (name != "evolution")
    assert re.search(r"^(settings\.)?seed: 1$", Path(logger.log_dir, "hparams.yaml").read_text(), re.M)
