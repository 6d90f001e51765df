"""The local engine on a tiny Marian model with random weights, whose translations are nonsense."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

import rumorray
from rumorray.enrich.augment import Augment, augmented, prepare
from rumorray.enrich.local_model import _prefix
from rumorray.enrich.translations import Translator
from rumorray.errors import UserError
from tests.helpers import command, corpus_of, store_dataset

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
    with pytest.raises(UserError, match=r"opus-mt-xx-en is not here, and RUMORRAY_OFFLINE"):
        translated(None, lang="xx")


def test_a_target_is_named_as_the_model_spells_it(tmp_path):
    from transformers import MarianConfig, MarianTokenizer

    codes = ["bul_Latn", "bul", "cmn_Hans", "cmn_Hant", "yue", "pob", "por", "vie", "fr", "nob"]
    tokenizer = MarianTokenizer.from_pretrained(save_marian(tmp_path, codes=[f">>{code}<<" for code in codes]))
    wanted = {"bg": "bul", "zh": "cmn_Hans", "zh-tw": "cmn_Hant", "pt": "por", "vi": "vie", "fr": "fr", "no": "nob"}
    assert {to: _prefix("", tokenizer, MarianConfig(), "en", to).strip("<> ") for to in wanted} == wanted


def test_posts_in_a_language_with_no_model_stay_as_they_are_in_a_dataset_and_a_job(marian, home, caplog):
    posts = [{"id": lang, "text": "een hond", "lang": lang, "label": "1"} for lang in ("nl", "bg")]
    store_dataset(corpus_of(*posts), "mixed")
    result = rumorray.translate("mixed", model=marian)
    assert (result.failed, result.skipped, "1 post, since" in caplog.text) == (0, 1, True)
    made = rumorray.load_corpus("mixed-en-local")
    assert made.posts["lang"].to_pylist() == ["en", "bg"]
    assert [text == "een hond" for text in made.posts["text"].to_pylist()] == [False, True]

    store_dataset(own := corpus_of({"id": "own", "text": "a dog", "label": "1"}), "own")
    digest = prepare(Augment(datasets="mixed", model=marian), rumorray.fetch_dataset("own"), home)
    assert augmented(own, digest, home, []).posts["text"][1:] == made.posts["text"]
    assert "adds some of mixed untranslated" in caplog.text


@pytest.mark.parametrize(("status", "exit_code"), [(404, 0), (400, 2)])
def test_a_pair_that_the_hub_lacks_is_skipped_but_a_hub_that_fails_is_an_error(tmp_path, status, exit_code):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(status)
            self.send_header("X-Error-Code", "RepoNotFound" if status == 404 else "Other")
            self.end_headers()

        do_GET = do_HEAD  # noqa: N815

    file = tmp_path / "posts.csv"
    file.write_text("text,lang\na dog,en\num cachorro,pt\nhmm,und\n")
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        online = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HUB_OFFLINE": "0", "RUMORRAY_OFFLINE": ""}
        done = command("translate", file, env=os.environ | online | {"HF_HOME": str(tmp_path)})
        hub.shutdown()
    assert (done.returncode, "opus-mt-pt-en" in done.stderr) == (exit_code, True), done.stderr
    if not exit_code:
        assert "`--from`" in done.stderr
        assert pd.read_csv(tmp_path / "posts.en.csv")["text"].tolist() == ["a dog", "um cachorro", "hmm"]
