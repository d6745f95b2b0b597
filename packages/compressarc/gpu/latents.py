"""`latents.decode_latent`. A latent has four channels, so a row's lanes hold them four times over."""

import numpy as np
import triton.language as tl
from torch import Tensor

from compressarc.architecture import TENSORS
from compressarc.gpu.launching import Block, Chain, Kernel, Pointer, inline
from compressarc.gpu.matrices import Matrices
from compressarc.gpu.norm import Norm, norm_gradient, normalised, store_gradient_sums, store_moments
from compressarc.gpu.plan import Plan
from compressarc.gpu.tiles import (
    LANES,
    MATRIX,
    STATE,
    dot,
    field,
    lanes,
    matrix,
    read,
    store_share,
    tile,
    tile_rows,
)

# The tiles' further fields: where the tensor's parameters start in theta, its first row, and its rows.
_MEAN, _OFFSET, _CAPACITY, _FIRST, _COUNT = map(tl.constexpr, range(3, 8))


@inline
def in_theta(tiles: Pointer, row: Block, role: tl.constexpr) -> Block:
    return field(tiles, role) + 4 * (row - field(tiles, _FIRST)) + lanes() % 4


@inline
def one_minus_exp(a: Block) -> Block:
    """1 − e^−a. Below a half, subtracting would lose digits, and eight terms of the series lose none."""
    series = 1 - a * (1 / 8)
    for n in tl.static_range(7, 1, -1):
        series = 1 - a * (1 / n) * series
    return tl.where(a < 0.5, a * series, 1 - tl.exp(-a))


@inline
def channel_of(tiles: Pointer, log_capacity: Block) -> tuple[Block, Block, Block, Block]:
    """An element's learnt nats, all its nats, its noise's scale, and its signal's variance."""
    per_element = 0.25 / field(tiles, _COUNT).to(tl.float32)
    learnt = tl.exp(log_capacity) * (10000 * per_element)
    nats = learnt + 0.5 * per_element
    return learnt, nats, tl.exp(-nats), one_minus_exp(2 * nats)


@inline
def code_of(tiles: Pointer, theta: Pointer, moments: Pointer) -> tuple[Block, Block, Block]:
    """The message, and the logarithm of the capacity: the tensor's, and each element's."""
    row, live, tensor = tile_rows(tiles)
    channel = lanes() % 4
    message = normalised(read(theta, in_theta(tiles, row, _MEAN), live), moments, tensor, channel)
    offset = read(theta, in_theta(tiles, row, _OFFSET), live) - tl.load(
        moments + tensor * 3 * LANES + 4 + channel
    )
    overall = 10 * tl.load(theta + field(tiles, _CAPACITY) + channel)
    return message, overall, overall + offset


@inline
def with_bias(code: Block, live: Block) -> Block:
    return tl.where(live & (lanes() <= 4), tl.where(lanes() < 4, code, 1.0), 0.0)


@Kernel
def latent_moments(tiles: Pointer, theta: Pointer, sums: Pointer) -> None:
    row, live, _ = tile_rows(tiles)
    at = tl.where(lanes() < 4, in_theta(tiles, row, _MEAN), in_theta(tiles, row, _OFFSET))
    store_moments(tiles, sums, read(theta, at, live), live)


@Kernel
def decode_forward(
    tiles: Pointer,
    theta: Pointer,
    noise: Pointer,
    moments: Pointer,
    weights: Pointer,
    x: Pointer,
    costs: Pointer,
) -> None:
    row, live, tensor = tile_rows(tiles)
    message, overall, own = code_of(tiles, theta, moments)
    _, _, _, gain = channel_of(tiles, overall)
    _, nats, sigma, variance = channel_of(tiles, own)
    code = gain * (tl.sqrt_rn(variance) * message + sigma * read(noise, 4 * row + lanes() % 4, live))
    at, in_state, _ = tile(tiles, STATE)
    tl.store(x + at, dot(with_bias(code, live), matrix(weights, tensor, 0)), in_state)
    kl = tl.where(live & (lanes() < 4), 0.5 * variance * (message * message - 1) + nats, 0)
    tl.store(costs + tl.program_id(0), tl.sum(kl))


@Kernel
def decode_backward(
    tiles: Pointer,
    theta: Pointer,
    noise: Pointer,
    moments: Pointer,
    weights: Pointer,
    shares: Pointer,
    g: Pointer,
    d_terms: Pointer,
    d: Pointer,
    sums: Pointer,
) -> None:
    """Leaves in d the gradients of the message, of an element's log capacity, and of the tensor's."""
    row, live, tensor = tile_rows(tiles)
    message, overall, own = code_of(tiles, theta, moments)
    all_learnt, _, all_sigma, gain = channel_of(tiles, overall)
    learnt, _, sigma, variance = channel_of(tiles, own)
    signal, drawn = tl.sqrt_rn(variance), read(noise, 4 * row + lanes() % 4, live)
    at, in_state, _ = tile(tiles, STATE)
    received, gradient = signal * message + sigma * drawn, read(g, at, in_state)
    store_share(shares, 0, with_bias(gain * received, live), gradient)

    transposed = tl.load(weights + tensor * MATRIX + lanes() % 4 * LANES + tl.arange(0, LANES)[:, None])
    d_code, d_kl = dot(gradient, transposed), tl.load(d_terms + tensor)
    d_message = d_code * gain * signal + d_kl * variance * message
    d_nats = d_code * gain * sigma * (message * sigma / signal - drawn)
    d_own = (d_nats + d_kl * (sigma * sigma * message * message + variance)) * learnt
    d_overall = d_own + d_code * received * (2 * all_sigma * all_sigma * all_learnt)
    found = tl.where(live, tl.where(lanes() < 4, d_message, tl.where(lanes() < 8, d_own, d_overall)), 0)
    tl.store(d + row * LANES + lanes(), found, live)
    store_gradient_sums(sums, found, message)


@Kernel
def latent_gradients(
    tiles: Pointer, theta: Pointer, moments: Pointer, means: Pointer, d: Pointer, d_theta: Pointer
) -> None:
    row, live, tensor = tile_rows(tiles)
    message, _, _ = code_of(tiles, theta, moments)
    found, role = read(d, row * LANES + lanes(), live), lanes() // 4
    mean = tl.load(means + tensor * 2 * LANES + lanes())
    d_mean = norm_gradient(found, message, moments, means, tensor, lanes())
    tl.store(d_theta + in_theta(tiles, row, _MEAN), d_mean, live & (role == 0))
    tl.store(d_theta + in_theta(tiles, row, _OFFSET), found - mean, live & (role == 1))
    d_capacity = 10 * mean * field(tiles, _COUNT).to(tl.float32)
    is_first = field(tiles, 0) == field(tiles, _FIRST)
    tl.store(d_theta + field(tiles, _CAPACITY) + lanes() % 4, d_capacity, is_first & (role == 2))


def decode(plan: Plan, matrices: Matrices, costs: Tensor, d_terms: Tensor) -> Chain:
    """Each tile leaves its KL in `costs`."""
    starts = {
        s: [plan.layout.starts[name] for name in plan.layout.groups["latent"][s].values()] for s in TENSORS
    }
    tiles = plan.tiles_over(
        plan.rows, {s: (*starts[s], rows.start, len(rows)) for s, rows in plan.rows.items()}
    )
    weights, biases = plan.weights("decode", "weight"), plan.weights("decode", "bias")
    role = matrices.add(tiles, {s: np.vstack([weights[s], biases[s]]) for s in TENSORS})
    norm, d, start = Norm(plan, tiles), plan.scratch[0], (len(tiles), tiles.table, plan.theta)
    given = (*start, plan.noise, norm.moments, role.weights)
    return Chain(
        [latent_moments(*start, plan.sums), norm.merge, decode_forward(*given, plan.x, costs)],
        [
            decode_backward(*given, role.shares, plan.g, d_terms, d, plan.sums),
            norm.merge_gradient,
            latent_gradients(*start, norm.moments, plan.means, d, plan.d_theta),
        ],
    )
