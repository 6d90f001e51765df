"""Torch's own dense layers, on the weights of the fast ones."""

import torch
from torch import nn
from torch.nn import functional as F


def plain(layer, inputs):
    """A linear layer, a batch norm, a dropout, or a sequence of such."""
    if isinstance(layer, nn.Sequential):
        for each in layer:
            inputs = plain(each, inputs)
        return inputs
    if isinstance(layer, nn.Linear):
        return F.linear(inputs, layer.weight, layer.bias)
    if isinstance(layer, nn.BatchNorm1d):
        return normalised(layer, inputs)
    return F.dropout(inputs, layer.p, layer.training) if isinstance(layer, nn.Dropout) else layer(inputs)


def normalised(layer, inputs):
    statistics = layer.running_mean, layer.running_var
    return F.batch_norm(inputs, *statistics, layer.weight, layer.bias, layer.training and len(inputs) > 1)


def convolved(cnn, vectors, texts):
    """`texts` holds rows of `vectors`, counted from 1, and 0 for padding."""
    words = F.embedding(texts, F.pad(vectors, (0, 0, 1, 0))).transpose(1, 2)
    kernels = zip([taps.permute(1, 2, 0) for taps in cnn.taps.split([3, 4, 5])], cnn.bias.chunk(3), strict=True)
    return torch.cat([F.relu(F.conv1d(words, kernel, bias)).max(dim=2).values for kernel, bias in kernels], dim=1)


def padded(values, mask):
    """[rows, longest, size], with the values where the mask is true."""
    return values.new_zeros(*mask.shape, values.shape[1]).index_put((mask,), values)


def softmax_over(logits, mask):
    """Over the places of [rows, longest, heads] where the mask is true. A row with none gets zeros."""
    return logits.masked_fill(~mask[..., None], -1e30).softmax(dim=1) * mask[..., None]
