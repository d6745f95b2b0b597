import json
import shutil
from dataclasses import replace
from pathlib import Path

import peft
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import qwen_adapter
from arc_tasks import Example, InputError, Task
from qwen_adapter import Settings, Shape
from qwen_adapter.loading import token_ids
from qwen_adapter.seeding import seeded
from qwen_adapter.source import find_model
from qwen_adapter.tokens import VOCABULARY, aligned_positions, encode_examples

ARCHITECTURES = {
    "qwen3, tied": ("qwen3", {"tie_word_embeddings": True}),
    "llama, untied": ("llama", {"tie_word_embeddings": False}),
    "gpt2, with dropout and learnt positions": ("gpt2", {}),
    "gemma2, with scaled embeddings and a sliding window": ("gemma2", {"sliding_window": 5}),
    "phi, with a bias on its head": ("phi", {}),
    "lfm2, with a recurrent layer": ("lfm2", {"layer_types": ["conv", "full_attention"]}),
    "gemma4, with embeddings for each layer": (
        "gemma4_text",
        {"vocab_size_per_layer_input": 257, "hidden_size_per_layer_input": 4, "global_head_dim": 8}
        | {"layer_types": ["sliding_attention", "full_attention"]},
    ),
    "mamba, whose kernels read some weights directly": ("mamba", {}),
    "recurrent gemma, which keeps a state": ("recurrent_gemma", {"num_hidden_layers": 3}),
    "bert, whose head has its bias twice": ("bert", {"is_decoder": True}),
}


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_cut_logits_equal_the_full_models_on_the_kept_tokens(text_model, task, tmp_path, name):
    architecture, changes = ARCHITECTURES[name]
    folder = text_model(architecture, **changes)
    tokenizer, full = AutoTokenizer.from_pretrained(folder), AutoModelForCausalLM.from_pretrained(folder)
    kept = [*tokenizer.encode("0123456789\nIO", add_special_tokens=False), tokenizer.eos_token_id]
    tokens = encode_examples(task.demonstrations)
    expected = full(torch.tensor([[kept[token] for token in tokens]])).logits[0][:, kept]

    model = qwen_adapter.load(folder)
    assert model.network.get_input_embeddings().weight.shape == (VOCABULARY, 16)
    torch.testing.assert_close(model(tokens), expected)
    qwen_adapter.save(model, tmp_path)
    assert torch.equal(qwen_adapter.load(tmp_path)(tokens), model(tokens))

    settings = Settings(steps=2, rank=2, views=1, least_candidates=2, max_side=3)
    assert qwen_adapter.solve(task, model, settings) == qwen_adapter.solve(task, model, settings)


@pytest.mark.parametrize(
    ("architecture", "changes", "cause"),
    [
        ("roberta", {"is_decoder": True, "pad_token_id": 1}, "changes their logits"),
        ("bert", {}, "depend on later tokens"),
    ],
)
def test_a_model_that_would_give_wrong_logits_is_refused(text_model, architecture, changes, cause):
    with pytest.raises(InputError, match=cause):
        qwen_adapter.load(text_model(architecture, **changes))


def test_an_adapter_beside_the_model_is_merged_into_it(text_model, task, tmp_path):
    folder, tokens = text_model(), encode_examples(task.demonstrations)
    kept, plain = token_ids(AutoTokenizer.from_pretrained(folder)), qwen_adapter.load(folder)
    config = peft.LoraConfig(r=2, target_modules="all-linear", init_lora_weights=False)
    with seeded(0, "adapter"):
        adapted = peft.get_peft_model(AutoModelForCausalLM.from_pretrained(folder), config)
    adapted.save_pretrained(folder)
    expected = adapted(torch.tensor([[kept[token] for token in tokens]])).logits[0][:, kept]

    model = qwen_adapter.load(folder)
    torch.testing.assert_close(model(tokens), expected, rtol=1e-4, atol=1e-4)
    assert not torch.allclose(plain(tokens), expected, atol=0.01)
    assert all(parameter.requires_grad for parameter in model.parameters())
    qwen_adapter.save(model, tmp_path)
    assert torch.equal(qwen_adapter.load(tmp_path)(tokens), model(tokens))
    with pytest.raises(InputError, match="holds an adapter"):
        qwen_adapter.save(model, folder)
    with pytest.raises(InputError, match="is a file"):
        qwen_adapter.save(model, tmp_path / "config.json")


def test_a_model_that_is_being_adapted_is_saved_whole(model, task, tmp_path):
    (adaptation := qwen_adapter.Adaptation(model, task, Settings(steps=1, rank=2))).advance()
    qwen_adapter.save(adaptation.model, tmp_path)
    assert torch.equal(qwen_adapter.load(tmp_path)((1, 2)), adaptation.adapted()((1, 2)))


def test_a_saved_model_keeps_its_aligned_positions(model, task, tmp_path):
    qwen_adapter.save(model, tmp_path)
    tokens = encode_examples(task.demonstrations)
    assert torch.equal(qwen_adapter.load(tmp_path)(tokens), model(tokens))


def test_aligned_positions_are_one_causal_sequence(model):
    """transformers would otherwise cut attention at each jump in the positions."""
    tokens = encode_examples([Example(((1, 2), (3, 4)), ((5,),))])
    other = (*tokens[:4], 9, *tokens[5:])
    changed = (model(tokens) != model(other)).any(dim=1).tolist()
    assert changed == [False] * 4 + [True] * (len(tokens) - 4)


def test_a_new_models_first_head_looks_at_the_same_cell_of_the_input():
    model = qwen_adapter.create(Shape(layers=1))
    model.network.set_attn_implementation("eager")
    grid = tuple(tuple((r * c + r) % 10 for c in range(9)) for r in range(7))
    tokens = encode_examples([Example(grid, grid)] * 2)
    positions = list(aligned_positions(tokens, 32))
    ids = torch.tensor([tokens])
    found = model.network(
        ids, torch.ones_like(ids), position_ids=torch.tensor([positions]), output_attentions=True
    )
    place = positions.index(3 * 1024 + 4 * 32 + 5)
    attention = found.attentions[0][0, 0, place]
    assert positions[attention.argmax()] == positions[place + 1] - 1024
    assert attention.max() > 0.8


def test_a_new_model_depends_on_its_seed_alone(shape):
    before = torch.get_rng_state()
    first, again, other = (qwen_adapter.create(shape, seed=s).network.lm_head.weight for s in (0, 0, 1))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)
    assert torch.equal(before, torch.get_rng_state())


def test_a_model_is_known_by_its_content(text_model, tmp_path):
    folder = text_model()
    copy = shutil.copytree(folder, tmp_path / "a [copy] é")
    assert find_model(copy).digest == find_model(str(folder)).digest
    assert find_model(text_model(initializer_range=0.2)).digest != find_model(folder).digest


def rewrite_config(**changes):
    def spoil(folder):
        path = folder / "config.json"
        path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))

    return spoil


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (shutil.rmtree, "no such folder"),
        (lambda folder: (folder / "config.json").unlink(), "has no config.json"),
        (lambda folder: (folder / "config.json").write_text("{"), "config.json can't be read"),
        (lambda folder: (folder / "config.json").write_text("[]"), "config.json can't be read"),
        (lambda folder: (folder / "model.safetensors").unlink(), "has no weights"),
        (
            lambda folder: (folder / "model.safetensors").write_bytes(b"version https://git-lfs"),
            "can't be used",
        ),
        (lambda folder: (folder / "tokenizer.json").unlink(), "can't be used"),
        (rewrite_config(model_type="t5"), "can't be used as a causal language model"),
        (rewrite_config(hidden_size=32), "can't be used"),
        (rewrite_config(hidden_size="16"), "can't be"),
        (rewrite_config(num_hidden_layers=3, layer_types=["full_attention"] * 3), "its weights lack"),
        (rewrite_config(grid_tokens={"format": 2}), "have format 2"),
    ],
)
def test_a_model_that_cannot_be_used_is_refused_in_one_line(text_model, spoil, cause):
    spoil(folder := text_model())
    with pytest.raises(InputError, match=cause) as refusal:
        qwen_adapter.load(str(folder))
    assert str(refusal.value).startswith(f"model {folder}: ")
    assert "\n" not in str(refusal.value)


def test_a_name_is_fetched_from_the_hub_and_a_refusal_there_is_passed_on(text_model, monkeypatch):
    folder = text_model()

    def snapshot_download(name, **_):
        if name != "someone/tiny":
            raise RuntimeError("\n404 Client Error.\nRepository Not Found")
        return str(folder)

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    assert qwen_adapter.load("someone/tiny").context == 128
    with pytest.raises(InputError, match=r"model someone/else: .* from the hub: 404 Client Error\.$"):
        qwen_adapter.load("someone/else")
    with pytest.raises(InputError, match="no such folder"):
        qwen_adapter.load(Path("someone/tiny"))


def test_a_task_must_fit_however_it_is_turned(text_model, model, task):
    wide = ((1,) * 12,)  # 15 tokens with its marks, and 26 when upright
    fits = Task("wide", (Example(wide, wide),), (wide,))
    qwen_adapter.load(text_model(max_position_embeddings=104)).check(fits)
    with pytest.raises(InputError, match="needs a context of 104 positions, and the model has 103"):
        qwen_adapter.load(text_model(max_position_embeddings=103)).check(fits)
    model.check(replace(task, test_inputs=(((1,) * 7,),)))
    with pytest.raises(InputError, match="8 cells a side, and the model takes 7"):
        model.check(replace(task, test_inputs=(((1,) * 8,),)))


@pytest.mark.parametrize(
    ("kind", "bad"),
    [
        (Settings, {"steps": -1}),
        (Settings, {"rank": True}),
        (Settings, {"learning_rate": float("nan")}),
        (Settings, {"cutoff": 0}),
        (Settings, {"cutoff": 1.5}),
        (Settings, {"loss": "hinge"}),
        (Shape, {"heads": 4}),
        (Shape, {"head_size": 5}),
    ],
)
def test_a_bad_setting_is_refused_by_name(kind, bad):
    with pytest.raises(ValueError, match=f"^{next(iter(bad))} "):
        kind(**bad)
