import json
import shutil
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import torch
from safetensors.torch import load_file, save_file

from rumorray import UserError
from rumorray.data.schema import with_columns
from rumorray.models.encoder.loading import load_encoder
from rumorray.models.encoder.model import FineTuned
from rumorray.models.encoder.network import Encoder
from rumorray.models.encoder.packed import PackedEncoder
from rumorray.testing import ModelContract
from tests.tiny_encoders import TinySettings, fitted, tiny_encoder

TEXTS = ["giant moon seen near the river today", "", "tiny tower", "a secret cloud again"]


class TestBert(ModelContract):
    model, settings = "bert", TinySettings("bert")


class TestRoberta(ModelContract):
    model, settings = "roberta", TinySettings("roberta")


class TestDistilbert(ModelContract):
    model, settings = "distilbert", TinySettings("distilbert")


class TestXlnet(ModelContract):
    model, settings = "xlnet", TinySettings("xlnet")


def plain(architecture):
    return Encoder(*load_encoder(tiny_encoder(architecture), architecture), "float32").eval()


@pytest.fixture
def threads(demo):
    return demo.take(np.arange(0, len(demo), 12))


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(tiny_encoder("bert"), tmp_path / "mine")


def test_xlnet_pads_on_the_left_and_pools_the_last_token():
    encoder = plain("xlnet")
    batch = encoder.tokenizer(TEXTS, padding=True, return_tensors="pt")
    assert batch["attention_mask"][1, 0] == 0
    assert (batch["input_ids"][:, -1] == encoder.tokenizer.cls_token_id).all()
    expected = encoder.transformer(**batch).last_hidden_state[:, -1]
    torch.testing.assert_close(encoder.summarise(encoder.tokenize(TEXTS, 128)), expected)


@pytest.mark.parametrize("architecture", ["electra", "albert", "mpnet"])
def test_other_architectures_train_by_their_own_forward_pass(architecture, threads, tmp_path):
    model = fitted("bert", threads, encoder=tiny_encoder(architecture))
    assert not isinstance(model.encoder, PackedEncoder)
    model.save(tmp_path)
    loaded = FineTuned(model.settings, model.task)
    loaded.load(tmp_path)
    alone = loaded.predict_proba(threads.take(np.array([3])))
    np.testing.assert_allclose(alone, model.predict_proba(threads)[3:4], atol=1e-5)


@pytest.mark.parametrize(("architecture", "limit"), [("bert", 66), ("roberta", 64), ("xlnet", 128)])
def test_a_long_text_is_cut_to_what_the_encoder_can_read(architecture, limit):
    encoder = plain(architecture)
    tokens = encoder.tokenize(["moon " * 500], 128)
    assert tokens.lengths.tolist() == [limit]
    assert encoder(tokens).isfinite().all()
    assert encoder.tokenize(["moon " * 500], 8).lengths.tolist() == [8]


@pytest.mark.parametrize("architecture", ["bert", "roberta"])
def test_a_post_cannot_spell_a_special_token(architecture):
    encoder = plain(architecture)
    special = encoder.tokenizer.pad_token_id, encoder.tokenizer.sep_token_id
    tokens = encoder.tokenize([f"moon {encoder.tokenizer.pad_token} {encoder.tokenizer.sep_token} river"], 128)
    assert not np.isin(tokens.values[1:-1], special).any()


def test_an_encoder_that_pads_gets_each_text_once_among_others_of_like_length(threads):
    texts = pa.array(["moon " * count for count in np.random.default_rng(0).integers(1, 40, len(threads))])
    threads = replace(threads, posts=with_columns(threads.posts, text=texts.take(threads.thread_of)))
    model = fitted("xlnet", threads, encoder=tiny_encoder("xlnet"), batch_size=4)
    batches, lengths = model.epoch_batches(threads, np.random.default_rng(0)), model.tokens(threads).lengths
    assert sorted(np.concatenate(batches)) == list(range(len(threads)))
    assert sum(lengths[rows].max() * len(rows) for rows in batches) < 1.2 * lengths.sum()


def test_the_best_dev_epoch_is_kept(threads, monkeypatch):
    scores, seen = iter([0.1, 0.9, 0.2]), []
    monkeypatch.setattr(FineTuned, "_dev_score", lambda self, dev: seen.append(self.predict_proba(dev)) or next(scores))
    kept = fitted("bert", threads, encoder=tiny_encoder("bert"), epochs=3).predict_proba(threads)
    np.testing.assert_array_equal(kept, seen[1])
    assert not np.array_equal(kept, seen[2])


@pytest.mark.parametrize("architecture", ["bert", "xlnet"])
def test_bfloat16_is_close_to_float32_and_keeps_float32_weights(architecture, threads):
    model = fitted("bert", threads, encoder=tiny_encoder(architecture), precision="bfloat16")
    rough = model.predict_proba(threads)
    model.encoder.asked_precision = "float32"
    assert 0 < np.abs(rough - model.predict_proba(threads)).max() < 0.02
    assert {weights.dtype for weights in model.network.parameters()} == {torch.float32}


def test_a_saved_model_needs_nothing_else_and_its_encoder_can_be_tuned_again(threads, folder, tmp_path, home):
    model = fitted("bert", threads, encoder=str(folder))
    (saved := tmp_path / "saved").mkdir()
    model.save(saved)
    shutil.rmtree(folder)
    shutil.rmtree(home.path)
    loaded = FineTuned(model.settings, model.task)
    loaded.load(saved)
    np.testing.assert_allclose(loaded.predict_proba(threads), model.predict_proba(threads), atol=1e-6)
    again = fitted("bert", threads, encoder=str(saved / "encoder"), learning_rate=1e-12)
    torch.testing.assert_close(again.encoder.transformer.state_dict(), model.encoder.transformer.state_dict())


def test_a_half_precision_checkpoint_is_tuned_in_float32(folder):
    load_encoder(folder, "mine")[0].half().save_pretrained(folder)
    assert load_encoder(folder, "mine")[0].dtype == torch.float32


def test_a_decoder_is_refused():
    with pytest.raises(UserError, match="not an encoder"):
        plain("gpt2")


def test_weights_that_would_stay_random_are_refused(folder):
    weights = load_file(folder / "model.safetensors")
    save_file({name: each.clone() for name, each in weights.items() if ".1." not in name}, folder / "model.safetensors")
    with pytest.raises(UserError, match=r"encoder\.layer\.1\..* is not among them"):
        load_encoder(folder, "mine")


@pytest.mark.parametrize("file", ["config.json", "tokenizer.json", "model.safetensors"])
def test_a_damaged_file_is_a_user_error(folder, file):
    (folder / file).write_bytes((folder / file).read_bytes()[:200])
    with pytest.raises(UserError, match="Could not load the encoder mine"):
        load_encoder(folder, "mine")


def test_code_in_an_encoders_folder_is_not_run(folder):
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(UserError, match="custom code"):
        load_encoder(folder, "mine")
    assert not (folder / "ran").exists()
