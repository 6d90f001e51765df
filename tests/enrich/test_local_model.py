"""The local engine on a tiny Marian model with random weights, whose translations are nonsense."""

import json

import pandas as pd
import pytest

import rumorray
from rumorray.enrich.translations import Translator
from rumorray.errors import UserError

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("hurry")]

TEXTS = ["de kat zit op de mat.", "een hond", "het vaccin werkt goed. de kat niet."]


def save_marian(folder, seed=0, codes=()):
    import sentencepiece
    import torch
    from transformers import MarianConfig, MarianMTModel, MarianTokenizer

    folder.mkdir(exist_ok=True)
    spm = folder / "source.spm"
    with spm.open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(TEXTS), model_writer=file, model_type="char", minloglevel=2
        )
    tokens = ["</s>", "<unk>", *codes, *"▁abcdefghijklmnopqrstuvwxyz.", "<pad>"]
    (folder / "vocab.json").write_text(json.dumps({token: number for number, token in enumerate(tokens)}))
    tokenizer = MarianTokenizer(str(spm), str(spm), str(folder / "vocab.json"), source_lang="nl", target_lang="en")
    tokenizer.save_pretrained(folder)
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    config = MarianConfig(
        vocab_size=len(tokens),
        d_model=16,
        init_std=1.0,
        pad_token_id=len(tokens) - 1,
        decoder_start_token_id=len(tokens) - 1,
        **{f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()},
    )
    torch.manual_seed(seed)
    model = MarianMTModel(config)
    model.final_logits_bias[0, [*range(3 + len(codes)), -1]] = -1e4  # so that it always says something
    model.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def marian(tmp_path_factory):
    return save_marian(tmp_path_factory.mktemp("models") / "tiny")


def translated(model, lang="nl", **options):
    return rumorray.translate(pd.DataFrame({"text": TEXTS, "lang": lang}), engine="local", model=model, **options).posts


def test_each_sentence_gets_the_models_own_translation_and_is_cached(marian, monkeypatch):
    from transformers import MarianMTModel, MarianTokenizer

    tokenizer, model = MarianTokenizer.from_pretrained(marian), MarianMTModel.from_pretrained(marian)

    def start_of(sentence):
        output = model.generate(**tokenizer(sentence, return_tensors="pt"), max_length=12)
        return tokenizer.decode(output[0], skip_special_tokens=True).strip()

    posts = translated(marian)
    assert posts["text"][1].startswith(start_of("een hond"))
    first, second = posts["text"][2].split(" ")
    assert (first.startswith(start_of("het vaccin werkt goed.")), second.startswith(start_of("de kat niet."))) == (1, 1)
    assert posts["translated_by"].str.startswith("tiny@").all()
    monkeypatch.setattr("rumorray.api.enriching._on_ray", pytest.fail)
    assert translated(marian).equals(posts)


def test_new_weights_in_the_same_folder_translate_anew(tmp_path):
    first, second = (translated(save_marian(tmp_path / "model", seed)) for seed in (1, 2))
    assert not first["text"].equals(second["text"])


def test_a_model_for_other_languages_is_refused(marian, tmp_path):
    with pytest.raises(UserError, match="translates nl to en, not bg to en"):
        translated(marian, lang="bg")
    several = save_marian(tmp_path / "several", codes=[">>fr<<", ">>de<<"])
    with pytest.raises(UserError, match="into fr, de, not es"):
        translated(several, to="es")
    assert translated(several, to="fr")["text"].notna().all()


def test_opus_mt_is_the_default_and_offline_downloads_nothing():
    assert Translator("en", "local").model_for("bg") == "Helsinki-NLP/opus-mt-bg-en"
    with pytest.raises(UserError, match=r"opus-mt-xx-en could not be loaded \(RUMORRAY_OFFLINE"):
        translated(None, lang="xx")
