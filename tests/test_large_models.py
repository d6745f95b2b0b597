"""Real weights, and the real size. `make test-models` runs these: they download 270 MB and need 16 GB."""

import json
from operator import methodcaller
from pathlib import Path

import numpy as np
import pytest
import torch

import arc_tasks
import qwen_adapter
from arclab import Compute, Lab, RunSpec
from pipelines.profiles import PROFILES, overridden
from pipelines.study import check, read_yaml
from pipelines.tables import read_rows
from qwen_adapter.tokens import encode_examples

pytestmark = pytest.mark.large

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QWEN3_0_6B = {"hidden_size": 1024, "intermediate_size": 3072, "num_hidden_layers": 28, "head_dim": 128}
QWEN3_0_6B |= {"num_attention_heads": 16, "num_key_value_heads": 8, "vocab_size": 151_936}
QWEN3_0_6B |= {"tie_word_embeddings": True, "max_position_embeddings": 40_960, "initializer_range": 0.02}


@torch.no_grad()
def test_a_real_models_cut_logits_are_those_that_it_gives_the_grids_as_text():
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(SMALL)
    texts = [*"0123456789\nIO", tokenizer.eos_token]
    tokens = encode_examples(arc_tasks.load("25ff71a9").demonstrations)
    ids = tokenizer("".join(texts[token] for token in tokens), add_special_tokens=False, return_tensors="pt")
    full = AutoModelForCausalLM.from_pretrained(SMALL, dtype=torch.float32)(**ids).logits[0]
    kept = [id for text in texts for id in tokenizer.encode(text, add_special_tokens=False)]
    torch.testing.assert_close(qwen_adapter.load(SMALL)(tokens), full[:, kept], rtol=1e-4, atol=1e-4)


def test_a_real_model_learns_from_a_small_real_task(tmp_path):
    task, [truth] = arc_tasks.load("6150a2bd"), arc_tasks.load_answers(["6150a2bd"]).values()
    each = [qwen_adapter.Settings(steps=n, views=2, least_candidates=2, max_side=4) for n in (0, 16)]
    with Lab(tmp_path, Compute(jobs=1)) as lab:
        runs = lab.run_all([RunSpec(task, settings, model=SMALL) for settings in each])
        before, after = lab.map(methodcaller("rescore", truth), runs)
    assert after > before
    assert np.shape(runs[1].prediction.attempts) == (1, 2, 3, 3)


def test_the_papers_profile_runs_for_a_few_steps_at_the_shape_of_its_model(text_model, tmp_path, monkeypatch):
    few = {
        "compute.jobs": 1,
        "qwen.start": str(text_model("qwen3", **QWEN3_0_6B)),
        "qwen.tasks.held_out": {"split": "arc1/eval", "max_side": 4, "tasks": 1},
        "qwen.tasks.development": {"split": "arc1/train", "max_side": 3, "tasks": 1},
        "qwen.tasks.pretraining": {"splits": ["arc1/train"], "max_side": 3},
        "qwen.pretraining.steps": 2,
        "qwen.pretraining.batch": 1,
        "qwen.adaptation": {"steps": 2, "views": 1, "least_candidates": 2, "max_side": 3},
        "qwen.search": {"only": {}},
        "qwen.losses": ["cross_entropy", "wrong_token"],
        "qwen.parts": ["1"],
    }
    study = check(overridden(read_yaml(PROFILES / "paper.yaml") | few))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WANDB_MODE", "disabled")
    for stage in (("qwen_pretrain", None), ("qwen_search", None), ("qwen_adapt", "1")):
        study.run(stage)

    whole = 596_049_920
    assert int(read_rows("qwen_pretrain/run")[0]["parameters"]) == whole - (151_936 - 14) * 1024
    assert json.loads(Path("results/qwen_pretrain/model/config.json").read_bytes())["tie_word_embeddings"]
    likelihoods = [float(row["log_likelihood"]) for row in read_rows("qwen_adapt/runs", "1")[1:]]
    assert len(set(likelihoods)) == 3
    assert all(-20 < likelihood < 0 for likelihood in likelihoods)
