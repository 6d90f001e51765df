"""The fast path against transformers' own forward pass."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from rumorray.errors import UnavailableError
from rumorray.models.encoder import network, packed
from rumorray.models.encoder.loading import load_encoder
from rumorray.models.encoder.packed import PackedEncoder, open_encoder
from rumorray.models.encoder.pretrained import locate, obtain
from rumorray.models.encoder.spec import BERT, DISTILBERT, ROBERTA
from rumorray.training.dropout import dropped
from tests.tiny_encoders import tiny_encoder

ARCHITECTURES = ["bert", "roberta", "xlm-roberta", "distilbert"]
TEXTS = ["giant moon seen near the river today", "", "tiny tower", "a secret cloud, again and again"]


def scrambled(architecture):
    """With large weights and biases, so that no term is too small to matter."""
    encoder = PackedEncoder(*load_encoder(tiny_encoder(architecture), architecture), "float32")
    torch.manual_seed(0)
    for weights in encoder.parameters():
        weights.data += 0.2 * torch.randn_like(weights)
    return encoder.double().eval()


def reference(encoder, texts):
    batch = encoder.tokenizer(texts, padding=True, truncation=True, max_length=64, return_tensors="pt")
    output = encoder.transformer(input_ids=batch["input_ids"], attention_mask=batch["attention_mask"])
    return output.last_hidden_state[:, 0] if encoder.new_pooler else output.pooler_output


def fast(encoder, texts):
    return encoder.summarise(encoder.tokenize(texts, 64))


def with_gradients(forward, encoder, texts):
    output = forward(encoder, texts)
    loss = (output * torch.linspace(-1, 1, output.numel()).view_as(output)).sum()
    return output, torch.autograd.grad(loss, list(encoder.transformer.parameters()))


@pytest.fixture(scope="module", params=ARCHITECTURES)
def encoder(request):
    return scrambled(request.param)


@given(st.lists(st.text("amon river.é", max_size=90), min_size=1, max_size=5))
def test_outputs_and_gradients_are_those_of_transformers(encoder, texts):
    torch.testing.assert_close(with_gradients(fast, encoder, texts), with_gradients(reference, encoder, texts))


@pytest.mark.parametrize("architecture", [*ARCHITECTURES, "xlnet"])
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-5), ("bfloat16", 0.03)])
def test_scoring_in_sorted_batches_gives_each_text_its_own_vector(architecture, precision, tolerance, monkeypatch):
    monkeypatch.setattr(network, "_TOKENS_ON_CPU", 12)
    encoder = open_encoder(tiny_encoder(architecture), architecture, precision).eval()
    alone = [encoder.transformer(encoder.tokenizer(text, return_tensors="pt")["input_ids"])[0][0] for text in TEXTS]
    with torch.no_grad():
        found, expected = encoder.embed(encoder.tokenize(TEXTS, 64)), torch.stack([each.mean(dim=0) for each in alone])
    torch.testing.assert_close(found, expected, rtol=0, atol=tolerance)
    assert ((found - expected).abs().max() > 1e-5) == (precision == "bfloat16")


def test_in_bfloat16_training_multiplies_few_shapes_and_the_added_rows_change_nothing(monkeypatch):
    def gradient():
        encoder = open_encoder(tiny_encoder("bert"), "bert", "bfloat16").eval()
        encoder.embed(encoder.tokenize(TEXTS, 64))[:, 0].sum().backward()
        return encoder.transformer.embeddings.position_embeddings.weight.grad

    rows = set()
    monkeypatch.setattr(
        packed, "linear", lambda states, *rest: rows.add(len(states)) or nn.functional.linear(states, *rest)
    )
    rounded = gradient()
    assert [count % 16 for count in rows] == [0]
    monkeypatch.setattr(packed, "round_count", lambda count: count)
    torch.testing.assert_close(rounded, gradient(), rtol=0, atol=0.02 * rounded.abs().max().item())
    assert len(rows) == 2


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_dropout_acts_where_transformers_has_it(architecture, monkeypatch):
    encoder = scrambled(architecture).train()
    encoder.transformer.set_attn_implementation("eager")
    for number, dropout in enumerate(each for each in encoder.modules() if isinstance(each, nn.Dropout)):
        dropout.p = 0.05 * (number + 1)
    # In place of a random mask, a factor that tells each dropout from the others.
    monkeypatch.setattr(nn.functional, "dropout", lambda states, p, *_, **__: states * (1 - p))
    monkeypatch.setattr(packed, "dropped", lambda states, dropout: dropout(states))
    torch.testing.assert_close(with_gradients(fast, encoder, TEXTS), with_gradients(reference, encoder, TEXTS))


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_dropout_drops_its_share_keeps_the_mean_and_follows_the_seed(share):
    ones, dropout = torch.ones(333, 601), nn.Dropout(share)
    torch.manual_seed(0)
    first, second = dropped(ones, dropout), dropped(ones, dropout)
    assert first.unique().tolist() == pytest.approx([0, 1 / (1 - share)])
    assert (first == 0).float().mean() == pytest.approx(share, abs=0.005)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(share**2, abs=0.005)
    torch.manual_seed(0)
    assert torch.equal(dropped(ones, dropout), first)
    assert torch.equal(dropped(ones, dropout.eval()), ones)


def test_training_only_the_seen_words_gives_the_weights_of_training_all():
    def train(encoder, forward):
        optimiser = torch.optim.Adam([each for each in encoder.parameters() if each.requires_grad], 0.01, eps=1e-4)
        for text in TEXTS:
            optimiser.zero_grad()
            forward(encoder, [text]).square().sum().backward()
            optimiser.step()
        return forward(encoder, ["unbelievable moon"]), sum(map(len, optimiser.param_groups[0]["params"]))

    whole, narrowed = scrambled("bert"), scrambled("bert")
    expected, all_rows = train(whole, reference)
    seen = narrowed.tokenize(TEXTS, 64).values
    with narrowed.training_on(seen):
        unseen, rows = train(narrowed, fast)
    assert all_rows - rows == len(narrowed.tokenizer) - len(np.unique(seen))
    torch.testing.assert_close(unseen, expected)
    torch.testing.assert_close(narrowed.state_dict(), whole.state_dict())


@pytest.mark.slow
@pytest.mark.parametrize("spec", [BERT, ROBERTA, DISTILBERT], ids=lambda spec: spec.settings.encoder)
def test_the_published_encoders_give_transformers_outputs(spec, home):
    name = spec.settings.encoder
    try:
        folder = locate(obtain(name, home), home)
    except UnavailableError:
        pytest.skip(f"{name} is not in the Hugging Face cache")
    encoder = PackedEncoder(*load_encoder(folder, name), "float32").eval()
    with torch.no_grad():
        torch.testing.assert_close(fast(encoder, TEXTS), reference(encoder, TEXTS), atol=1e-4, rtol=0)
