"""The fine-tuned member: an encoder's top layers and a linear head, beside a head for each related label set."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import safetensors.torch
import torch

from rumorray.data.arrays import Floats, Ints, Mask, positions_in
from rumorray.data.cache import Cache
from rumorray.data.corpus import Corpus
from rumorray.data.growing import digests
from rumorray.data.schema import STRING
from rumorray.errors import UserError
from rumorray.models.best.member import Member
from rumorray.models.best.spec import StackSettings
from rumorray.models.best.texts import Texts
from rumorray.models.encoder.backbone import Backbone
from rumorray.models.encoder.frozen import FrozenEncoder
from rumorray.models.encoder.packed import PackedEncoder, open_encoder
from rumorray.models.encoder.precision import resolved
from rumorray.models.encoder.pretrained import locate
from rumorray.models.encoder.top_layers import Examples, TopLayers, recipe_of
from rumorray.models.text_cache import ROWS, digest
from rumorray.training.context import Context

REVISION = 1  # raise it to retire the cached networks, as a change to their numbers must
_ASIDE = 0.1  # of the training threads
_SHORTFALL = 0.7  # of that share, below which more are taken
_WEIGHTS = pa.schema({"weights": pa.large_binary()})  # safetensors


def set_aside(train: Corpus, seed: int, most_encoded: int) -> Callable[[Corpus], Mask]:
    """Which threads the network does not train on, so that the stacker and the threshold have honest scores.

    A hash of the event, or else of the text, decides. Related datasets thus set the same posts aside.
    """
    by_event = bool(train.events.any())
    own = _draws(train, seed, by_event)
    share = _ASIDE * min(1, most_encoded / len(train))
    cut = max(share, float(np.quantile(own, _SHORTFALL * share, method="higher")))  # events are few and uneven
    aside = own <= (cut if cut < own.max() else own.min())
    texts, events = Texts.of_sources(train).posts.filter(aside), train.source_column("event").filter(aside & by_event)

    def are_aside(threads: Corpus) -> Mask:
        is_twin = positions_in(Texts.of_sources(threads).posts, texts) >= 0
        is_twin |= positions_in(threads.source_column("event"), events) >= 0
        return is_twin | (_draws(threads, seed, by_event) <= share)

    return are_aside


def fine_tuned(
    label_sets: Sequence[tuple[Corpus, Floats]], settings: StackSettings, backbone: Backbone, context: Context
) -> tuple[FrozenEncoder, Member]:
    """From threads and their sample weights, the dataset's own first: the tuned encoder, and its head for those."""
    version, precision = context.inputs["encoder"], resolved(settings.precision, context.device)
    encoder = open_encoder(locate(version, context.home), backbone.name, precision, backbone.layers)
    if not isinstance(encoder, PackedEncoder):
        raise UserError(f"`tuned` takes an encoder of BERT's family, which {backbone.name} is not. Read `meaning`.")
    encoder.to(context.device)
    examples, own = _examples(label_sets, settings.most_encoded)
    torch.manual_seed(context.seed)
    top = TopLayers(encoder, settings.tuned_layers, [each.shape[1] for each in examples.label_sets])
    identity = version, backbone.layers, backbone.max_tokens, precision, context.device
    recipe = recipe_of(settings.epochs, settings.learning_rate)
    tables = [each.tolist() for each in examples.label_sets]
    key = digest(repr((identity, REVISION, settings.tuned_layers, recipe, context.seed, examples.texts, tables)))
    # The related datasets' own fits would train the very same network, so it is kept for them.
    kept = Cache(context.home / "cache" / "tuned" / key, _WEIGHTS) if len(label_sets) > 1 else None
    if kept and (weights := kept.lookup(pa.array([key], STRING))["weights"][0].as_py()):
        top.load_state_dict(safetensors.torch.load(weights))
    else:
        top.fit(encoder, identity, examples, recipe, context, backbone.max_tokens)
        if kept:
            kept.add([{"key": key, "weights": safetensors.torch.save(top.state_dict())}])
    encoder.eval()
    vectors = Cache(context.home / "cache" / "tuned" / f"{key}-vectors", ROWS) if kept else None
    slopes, offsets = (each.detach().cpu().numpy() for each in top.heads[own].parameters())
    # On the scale of the other members' scores: centred, and a logit's share for each label.
    head = Member((slopes - slopes.mean(axis=0)).T / len(slopes), (offsets - offsets.mean()) / len(slopes))
    return FrozenEncoder(lambda: encoder, backbone.max_tokens, precision, vectors), head


def _examples(label_sets: Sequence[tuple[Corpus, Floats]], most: int) -> tuple[Examples, int]:
    """In an order that does not depend on which dataset is the model's own, and the place of that one."""
    posts = [Texts.of_sources(threads).posts for threads, _ in label_sets]
    # The dataset's own texts come first where there are too many.
    distinct = [each.unique() for each in posts]
    drawn = pa.concat_arrays([each.take(np.argsort(_hashes(each, 0))) for each in distinct]).unique()
    texts, tables = drawn[:most].sort(), []
    for own_posts, (threads, weights) in zip(posts, label_sets, strict=True):
        rows, table = positions_in(own_posts, texts), np.zeros((len(texts), len(threads.labels)), np.float32)
        np.add.at(table, (rows[rows >= 0], threads.targets[rows >= 0]), weights[rows >= 0])
        tables.append(table)
    order = sorted(range(len(tables)), key=lambda place: tables[place].tobytes())
    return Examples(texts.to_pylist(), [tables[place] for place in order]), order.index(0)


def _draws(threads: Corpus, seed: int, by_event: bool) -> Floats:
    """From 0 to 1."""
    texts = Texts.of_sources(threads).posts
    return _hashes(pc.coalesce(threads.source_column("event"), texts) if by_event else texts, seed + 1) / 2**64


def _hashes(texts: pa.Array, salt: int) -> Ints:
    return digests(pc.utf8_replace_slice(texts, 0, 0, f"{salt} "))
