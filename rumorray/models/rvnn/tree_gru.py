"""A GRU run from each tree's root to its leaves, a level at a time.

With p the parent's state, a node's is `z p + (1 - z) c`, where

    z, r = hard_sigmoid(gates + p @ gate_weight),    c = tanh(candidate + (r p) @ candidate_weight).

A parent's product with `gate_weight` is computed once for all its children. The backward pass is written out:
deep levels hold a few nodes each, and there autograd's records would cost more than the arithmetic.
"""

from typing import Any

import torch
from torch import Tensor

from rumorray.models.rvnn.levels import Levels

_SLOPE = 0.2  # Theano's hard sigmoid is clip(0.2 a + 0.5, 0, 1)


def tree_gru(words: Tensor, weight: Tensor, bias: Tensor, recurrent: Tensor, levels: Levels) -> Tensor:
    """Every node's state. The columns of `weight`, `bias` and `recurrent` are those of z, then r, then c."""
    sizes = [2 * len(recurrent), len(recurrent)]
    (gate_weight, candidate_weight), (gate_bias, candidate_bias) = weight.split(sizes, dim=1), bias.split(sizes)
    from_parent = recurrent.split(sizes, dim=1)
    states: Tensor = _TreeGru.apply(  # type: ignore[no-untyped-call]
        torch.addmm(_SLOPE * gate_bias + 0.5, words, _SLOPE * gate_weight),
        torch.addmm(candidate_bias, words, candidate_weight),
        _SLOPE * from_parent[0],
        from_parent[1].contiguous(),
        levels,
    )
    return states


class _TreeGru(torch.autograd.Function):
    """`gates` and `gate_weight` come scaled and shifted, so that the hard sigmoid is a clamp."""

    @staticmethod
    def forward(
        ctx: Any, gates: Tensor, candidates: Tensor, gate_weight: Tensor, candidate_weight: Tensor, levels: Levels
    ) -> Tensor:
        size, links = candidates.shape[1], levels.parents
        states, inherited, admitted, proposed = (torch.empty_like(candidates) for _ in range(4))
        opened = torch.empty_like(gates)
        above = gates.new_zeros(1, size)
        wholes = (links, gates, candidates, states, inherited, admitted, proposed, opened, *opened.split(size, dim=1))
        for inner, (link, gate, candidate, h, p, rp, c, zr, z, r) in _by_level(levels, *wholes):
            torch.index_select(above, 0, link, out=p)
            torch.index_select(above @ gate_weight, 0, link, out=zr).add_(gate).clamp_(0, 1)
            torch.addmm(candidate, torch.mul(r, p, out=rp), candidate_weight, out=c).tanh_()
            above = torch.lerp(c, p, z, out=h)[:inner]
        ctx.levels = levels
        ctx.save_for_backward(links, states, inherited, admitted, proposed, opened, gate_weight, candidate_weight)
        return states

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor, None]:
        links, states, inherited, admitted, proposed, opened, gate_weight, candidate_weight = ctx.saved_tensors
        size = states.shape[1]
        update, reset = opened.split(size, dim=1)
        d_states, d_gates, d_candidates = gradient.clone(), torch.empty_like(opened), torch.empty_like(states)
        d_gate_weight, to_gates, to_candidate = torch.zeros_like(gate_weight), gate_weight.T, candidate_weight.T
        values = (links, states, inherited, proposed, opened, update, reset)
        gradients = (d_states, d_candidates, d_gates, *d_gates.split(size, dim=1))
        by_level = _by_level(ctx.levels, *values, *gradients)
        below = None
        for inner, (link, h, p, c, zr, z, r, d_h, d_c, d_zr, d_z, d_r) in reversed(by_level):
            if below is not None:
                child_link, child_d_p, child_d_zr = below
                d_shared = h.new_zeros(inner, 2 * size).index_add_(0, child_link, child_d_zr)
                d_h[:inner].index_add_(0, child_link, child_d_p).addmm_(d_shared, to_gates)
                d_gate_weight.addmm_(h[:inner].T, d_shared)
            d_p = d_h * z
            torch.ops.aten.tanh_backward.grad_input(torch.sub(d_h, d_p, out=d_c), c, grad_input=d_c)
            d_rp = d_c @ to_candidate
            torch.sub(p, c, out=d_z).mul_(d_h)
            torch.mul(d_rp, p, out=d_r)
            torch.ops.aten.hardtanh_backward.grad_input(d_zr, zr, 0, 1, grad_input=d_zr)
            below = link, d_p.addcmul_(d_rp, r), d_zr
        return d_gates, d_candidates, d_gate_weight, admitted.T @ d_candidates, None


def _by_level(levels: Levels, *wholes: Tensor) -> list[tuple[int, tuple[Tensor, ...]]]:
    """For each level, its number of nodes with children, and its rows of each tensor."""
    rows = zip(*(whole.split_with_sizes(levels.sizes) for whole in wholes), strict=True)
    return list(zip(levels.inner_sizes, rows, strict=True))
