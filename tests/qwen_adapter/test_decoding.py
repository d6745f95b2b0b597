import math
from dataclasses import replace
from itertools import islice, product

import pytest
import torch

import qwen_adapter
from qwen_adapter import Adaptation, Settings
from qwen_adapter.grammar import Grammar
from qwen_adapter.predictor import Predictor
from qwen_adapter.search import above, greedy_first
from qwen_adapter.tokens import decode_grid, encode_grid, encode_prompt
from qwen_adapter.views import decoding_views

SETTINGS = Settings(
    steps=20, learning_rate=0.02, rank=4, views=3, least_candidates=4, max_side=3, cutoff=0.01
)
SMALL = Grammar(2, max_tokens=5)  # one or two cells
ALL_SMALL = [
    *(((a,),) for a in range(10)),
    *(grid for a, b in product(range(10), repeat=2) for grid in (((a, b),), ((a,), (b,)))),
]


@pytest.fixture(scope="module")
def prompt(task):
    return encode_prompt(task.demonstrations, task.test_inputs[0])


@pytest.fixture(scope="module")
def trained(shape, task):
    """Far enough that some answers are much likelier than others."""
    (adaptation := Adaptation(qwen_adapter.create(shape), task, SETTINGS)).advance()
    return adaptation.adapted()


@torch.no_grad()
def plainly(model, prompt, answer):
    log_p = model(prompt + answer).log_softmax(-1)[len(prompt) - 1 : -1]
    return log_p[range(len(answer)), list(answer)].sum().item()


@pytest.fixture(scope="module")
def everything(trained, prompt):
    return {answer: plainly(trained, prompt, answer) for answer in map(encode_grid, ALL_SMALL)}


def test_the_search_finds_exactly_what_brute_force_finds(trained, prompt, everything):
    ordered, predictor = sorted(everything.values(), reverse=True), Predictor(trained, prompt)
    for count in (1, 2, 7, 40, 209):
        floor = (ordered[count - 1] + ordered[count]) / 2
        found = list(above(math.exp(floor), predictor, SMALL))
        assert len(found) == count
        assert set(found) == {answer for answer, log_p in everything.items() if log_p > floor}
    assert list(above(1.0, predictor, SMALL)) == []


def test_after_the_greedy_answer_every_other_comes_once(trained, prompt, everything):
    found = list(greedy_first(Predictor(trained, prompt), SMALL))
    assert sorted(map(decode_grid, found)) == sorted(ALL_SMALL)
    greedy = ()
    while allowed := SMALL.allowed(greedy):
        greedy += (max(allowed, key=trained(prompt + greedy)[-1].tolist().__getitem__),)
    assert found[0] == greedy
    log_p = [everything[answer] for answer in found]
    assert max(log_p[:10]) == max(log_p)


@pytest.mark.parametrize("kind", ["aligned", "qwen3", "gpt2", "gemma2"])
def test_cached_and_uncached_decoding_agree(request, text_model, prompt, kind):
    aligned, window = kind == "aligned", {"sliding_window": 5} if kind == "gemma2" else {}
    model = request.getfixturevalue("trained") if aligned else qwen_adapter.load(text_model(kind, **window))
    cached, uncached = (Predictor(model, prompt, cached=flag) for flag in (True, False))
    answers = list(islice(greedy_first(cached, Grammar(3)), 5))
    assert answers == list(islice(greedy_first(uncached, Grammar(3)), 5))
    for answer in (*answers, encode_grid(((7, 7), (7, 7))), encode_grid(((7,),))):
        assert cached.log_probability(answer) == pytest.approx(plainly(model, prompt, answer), rel=1e-4)

    chunked, lengths = Predictor(model, prompt), []
    chunked.chunk = 4
    with model.register_forward_hook(lambda _, __, logits: lengths.append(len(logits))):
        assert chunked.log_probability(answer) == pytest.approx(cached.log_probability(answer), rel=1e-4)
    assert max(lengths) == 4


@pytest.mark.parametrize("kind", ["rwkv", "openai-gpt"])
def test_a_model_that_ignores_the_cache_is_read_without_one(text_model, prompt, kind):
    model = qwen_adapter.load(text_model(kind))
    predictor = Predictor(model, prompt)
    for answer in map(encode_grid, (((1, 2),), ((1, 3),))):
        assert predictor.log_probability(answer) == pytest.approx(plainly(model, prompt, answer), rel=1e-4)


def test_candidates_are_what_the_views_find_ranked_by_all_the_views(trained, task):
    [ranked] = qwen_adapter.predict(trained, task, SETTINGS).candidates
    expected, scores = set(), [0.0] * len(ranked)
    for view in decoding_views(task, SETTINGS):
        seen = view.task(task)
        predictor = Predictor(trained, prompt := encode_prompt(seen.demonstrations, seen.test_inputs[0]))
        answers = [next(greedy_first(predictor, Grammar(3))), *above(0.01, predictor, Grammar(3))]
        expected |= {view.inverse.grid(decode_grid(answer)) for answer in answers}
        for place, candidate in enumerate(ranked):
            scores[place] += plainly(trained, prompt, encode_grid(view.grid(candidate.grid))) / 3
    assert {candidate.grid for candidate in ranked if candidate.evidence["found"]} == expected
    given = [candidate.evidence["score"] for candidate in ranked]
    assert given == pytest.approx(sorted(scores, reverse=True), rel=1e-4)
    assert [candidate.weight for candidate in ranked] == list(map(math.exp, given))


def test_with_nothing_above_the_cutoff_the_greedy_grid_and_its_runners_up_remain(trained, task, prompt):
    [ranked] = qwen_adapter.predict(trained, task, replace(SETTINGS, cutoff=1, views=1)).candidates
    greedy = decode_grid(next(greedy_first(Predictor(trained, prompt), Grammar(3))))
    assert [candidate.grid for candidate in ranked if candidate.evidence["found"]] == [greedy]
    assert len({candidate.grid for candidate in ranked}) == 4


def test_an_answer_never_outgrows_the_context(text_model, task, prompt):
    model = qwen_adapter.load(text_model("gpt2", max_position_embeddings=len(prompt) + 11))
    [ranked] = qwen_adapter.predict(model, task, Settings(views=8, least_candidates=20)).candidates
    assert math.isfinite(ranked[0].evidence["score"])


def test_a_model_that_has_diverged_says_so(model, task):
    model.network.lm_head.weight.data.fill_(math.nan)
    with pytest.raises(FloatingPointError, match="lower learning rate"):
        qwen_adapter.predict(model, task, SETTINGS)
