import os
import socket
import subprocess
import sys
from unittest import mock

import pytest
import torch
from lightning.pytorch import Trainer
from lightning.pytorch.callbacks import ModelCheckpoint

from arc_optim import Evolution, EvolutionSettings, Subspace, generator
from arc_optim.lightning import EvolutionModule

SETTINGS = EvolutionSettings(population=6, noise=0.1, learning_rate=0.05, seed=2)


class NoisyLoss:
    def __init__(self):
        self.pairs = set()

    def __call__(self, subspace, candidate):
        self.pairs.add(candidate.pair)
        noise = torch.randn(50, generator=generator(0, "noise", candidate.draw))
        return (subspace() + 0.1 * noise).square().sum()


def fit(steps, *, checkpoint=None, loss=None, **options):
    module = EvolutionModule(Subspace(torch.ones(50), 10, seed=0), loss or NoisyLoss(), SETTINGS)
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    trainer = Trainer(
        max_steps=steps, accelerator="cpu", enable_checkpointing="callbacks" in options, **quiet, **options
    )
    trainer.fit(module, ckpt_path=checkpoint)
    return module


def test_the_trainer_takes_the_steps_of_ask_and_tell():
    subspace, search = Subspace(torch.ones(50), 10, seed=0), Evolution(torch.zeros(10), SETTINGS)
    for _ in range(8):
        search.tell([NoisyLoss()(lambda c=c: subspace(c.vector), c) for c in search.ask()])
    module = fit(8)
    assert search.centre.all()
    assert torch.equal(module.model.coordinates, search.centre)
    assert module.trainer.callback_metrics["forward_passes"] == 48


def test_a_run_resumes_from_any_checkpoint(tmp_path):
    def saving(folder):
        return [ModelCheckpoint(tmp_path / folder, "{step}", every_n_train_steps=3, save_top_k=-1)]

    unbroken = fit(8, callbacks=saving("run")).model.coordinates
    middle = (tmp_path / "run/step=3.ckpt").rename(tmp_path / "middle.ckpt")
    (tmp_path / "run/step=6.ckpt").unlink()
    assert torch.equal(fit(8, checkpoint=middle, callbacks=saving("run")).model.coordinates, unbroken)
    fit(4).trainer.save_checkpoint(tmp_path / "end.ckpt")
    assert torch.equal(fit(8, checkpoint=tmp_path / "end.ckpt").model.coordinates, unbroken)


def test_a_loss_that_raises_leaves_the_model_at_the_centre():
    seen = []

    def broken(subspace, candidate):
        seen.append(subspace)
        raise KeyError("broken")

    with pytest.raises(KeyError, match="broken"):
        fit(1, loss=broken)
    assert not seen[0].coordinates.any()


def test_a_data_loader_is_refused():
    module = EvolutionModule(Subspace(torch.ones(50), 10, seed=0), NoisyLoss(), SETTINGS)
    with pytest.raises(ValueError, match="no data loader"):
        module.training_step(torch.ones(3))


def test_accumulation_is_refused_since_it_would_repeat_a_generation():
    with pytest.raises(ValueError, match=r"accumulate_grad_batches must be 1, got 2; .* `population`"):
        fit(1, accumulate_grad_batches=2)


def test_two_processes_share_the_pairs_and_equal_one(tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    loopback = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port)}
    loopback["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    subprocess.run(
        [sys.executable, __file__], cwd=tmp_path, env=os.environ | loopback, check=True, timeout=240
    )
    alone = fit(8).model.coordinates
    for rank, pairs in enumerate([[0, 2], [1]]):
        coordinates, evaluated, broadcasts = torch.load(tmp_path / f"{rank}.pt")
        assert torch.equal(coordinates, alone)
        assert evaluated == pairs
        # DDP copies the weights at the start; it must not go on copying buffers at every step.
        assert 1 <= broadcasts <= 2


if __name__ == "__main__":
    broadcast = torch.distributed._broadcast_coalesced
    with mock.patch("torch.distributed._broadcast_coalesced", wraps=broadcast) as spy:
        shared = fit(8, devices=2, strategy="ddp")
    torch.save(
        (shared.model.coordinates, sorted(shared.loss.pairs), spy.call_count), f"{shared.global_rank}.pt"
    )
    shared.trainer.strategy.barrier()
