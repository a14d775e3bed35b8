"""`fit` with sentence embeddings, and all that follows from its model."""

import shlex
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import pytest

pytest.importorskip("onnxruntime")

import huggingface_hub

import tenfold
from tenfold.inference.storage.records import describe
from tenfold.inference.text import encoders, sentences
from tenfold.inference.text.encoders import DEFAULT_ENCODER, FOLDERS_VARIABLE
from tenfold.inference.text.sentences import Embedder
from tests.workflows.encoders import TOKENS, WORDS, token_vectors, topics, write_encoder
from tests.workflows.tables import classes, codes

NEW = topics(90, seed=1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_encoder(tmp_path_factory.mktemp("private-place") / "tiny")


@pytest.fixture(scope="module")
def study(folder):
    return tenfold.fit(topics(), "y", encoder=folder)


@pytest.fixture
def elsewhere(study, tmp_path, monkeypatch):
    """The saved model, in a process that has opened no encoder and may download nothing."""
    study.model.save(tmp_path / "model.tenfold")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(encoders, "_opened", {})
    monkeypatch.delenv(FOLDERS_VARIABLE, raising=False)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", pytest.fail)
    return tenfold.load("model.tenfold")


def accuracy(model):
    return (model.predict(NEW) == NEW["y"].to_numpy()).mean()


def modules(*names):
    paths = {"Transformer": "", "Pooling": "1_Pooling"}
    return [{"type": f"models.{name}", "path": paths.get(name, name)} for name in names]


@pytest.mark.parametrize(
    ("config", "pool"),
    [
        ({"pooling_mode_mean_tokens": True}, lambda states: states.mean(axis=0)),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda s: s[0]),
        ({"pooling_mode_max_tokens": True}, lambda states: states.max(axis=0)),
        ({"pooling_mode_lasttoken": True}, lambda states: states[-1]),
        ({"pooling_mode": "cls"}, lambda states: states[0]),
    ],
)
@pytest.mark.parametrize("last", [(), ("Normalize",)])
def test_the_encoders_own_settings_are_followed(tmp_path, config, pool, last):
    files = {
        "modules": modules("Transformer", "Pooling", *last),
        "1_Pooling/config": config,
        "sentence_bert_config": {"max_seq_length": 3, "do_lower_case": True},
    }
    vector = Embedder(write_encoder(tmp_path, **files)).embed([" ".join(TOKENS[1:6]).upper()])[0]
    own = token_vectors()[1:4]
    expected = pool(own + own.mean(axis=0))
    expected /= np.linalg.norm(expected) if last else 1
    np.testing.assert_allclose(vector, expected, atol=1e-6)


def test_a_text_has_one_vector_alone_or_in_a_batch_and_few_are_kept(folder, monkeypatch):
    monkeypatch.setattr(sentences, "_MOST_REMEMBERED", 20)
    monkeypatch.setattr(sentences, "_TEXTS_AT_ONCE", 16)
    texts = [*NEW["text"], "", NEW["text"][0]]
    embedder = Embedder(folder)
    together = embedder.embed(texts)
    assert len(embedder._known) <= 20
    fresh = Embedder(folder)
    np.testing.assert_allclose(together, [fresh.embed([text])[0] for text in texts], atol=1e-6)


def test_embeddings_tell_classes_that_words_cannot(study):
    assert accuracy(study.model) > 0.95
    assert accuracy(tenfold.fit(topics(), "y", effort="quick").model) < 0.7
    assert "encoder_folder" in codes(study)
    assert not study.model.holds_rows


def test_other_models_compete_only_on_enough_texts(study, folder):
    def titles(study):
        return [entry.title for entry in study.result.leaderboard if entry.cv_score is not None]

    assert titles(study) == ["logistic regression on embeddings"]
    assert "naive Bayes" in titles(tenfold.fit(topics(200), "y", encoder=folder, effort="quick"))


def test_a_fit_embeds_each_text_once(folder, monkeypatch):
    monkeypatch.setattr(encoders, "_opened", {})
    monkeypatch.setattr(sentences, "_MOST_REMEMBERED", 0)
    seen = []
    tokens = Embedder._tokens
    monkeypatch.setattr(Embedder, "_tokens", lambda self, t: seen.append(t) or tokens(self, t))
    tenfold.fit(pl.concat([topics(), topics()[:5]]), "y", encoder=folder, test=NEW)
    assert {Counter(seen)[text] for text in [*topics()["text"], *NEW["text"]]} == {1}


@pytest.mark.parametrize("family", ["tree", "knn", "svm", "kernel", "forest", "boosting"])
def test_any_family_that_is_named_learns_from_embeddings(folder, family, tmp_path):
    study = tenfold.fit(topics(90), "y", encoder=folder, models=[family], effort="quick")
    study.save(tmp_path / "out")
    model = tenfold.load(tmp_path / "out")
    assert accuracy(model) > 0.9
    assert model.predict_frame(NEW[:3], reasons=1)["reason_1"].str.starts_with("text = ").all()


def test_numbers_are_learned_from_embeddings_beside_other_columns_and_gaps(folder):
    frame = topics(120).with_columns(size=np.random.default_rng(0).normal(size=120))
    frame = frame.with_columns(
        y=pl.col("size") + 3 * (pl.col("y") == "tool"),
        text=pl.when(pl.int_range(120) % 30 > 0).then("text"),
    )
    model = tenfold.fit(frame, "y", encoder=folder, effort="quick").model
    predictions = model.predict(NEW.with_columns(size=0.0))
    assert np.abs(predictions - 3 * (NEW["y"] == "tool").to_numpy()).mean() < 0.5


def test_a_record_gets_the_answer_and_the_parts_of_its_row(study):
    model = study.model
    probabilities = model.predict_proba(NEW)
    np.testing.assert_allclose(model.predict_proba(NEW.row(7, named=True))[0], probabilities[7])
    np.testing.assert_allclose(model.explain(NEW).sum_horizontal(), probabilities.max(axis=1))
    reason = model.predict_frame({"text": f"{WORDS['tool'][0]} " * 3}, reasons=1)["reason_1"][0]
    assert WORDS["tool"][0] in reason


def test_a_text_of_another_meaning_gets_no_confident_class(study):
    assert study.model.predict_proba(topics(30, names=["star"])).max() < 0.45
    assert np.median(study.model.predict_proba(NEW).max(axis=1)) > 0.8


def test_the_commands_that_follow_a_fit_work(study):
    words = tenfold.fit(topics(), "y", effort="quick")
    assert tenfold.evaluate(study, NEW).test["accuracy"].value > 0.95
    assert tenfold.compare(words, study, NEW).summary()["better"] == "second"
    assert tenfold.drift(study, NEW).verdict
    again = tenfold.refit(study, NEW)
    assert again.model.layout.encoders == study.model.layout.encoders
    assert not tenfold.refit(study, NEW, embed=False, effort="quick").model.layout.encoders


def test_export_is_refused(study, tmp_path):
    with pytest.raises(tenfold.InputError, match=r"ONNX cannot express .* 'text'"):
        study.model.to_onnx(tmp_path / "model.onnx")


def test_the_model_names_its_encoder_without_a_path(elsewhere):
    assert elsewhere.layout.encoders["text"].name == "tiny"
    assert "private-place" not in repr(describe(elsewhere))


def test_an_absent_or_different_folder_is_explained(elsewhere, folder, tmp_path, monkeypatch):
    checksum = elsewhere.layout.encoders["text"].checksum[:12]
    absent = f"'tiny' with checksum {checksum}, which is not on this machine.*{FOLDERS_VARIABLE}"
    for use in (elsewhere.predict, lambda rows: tenfold.refit(elsewhere, rows)):
        with pytest.raises(tenfold.InputError, match=absent):
            use(NEW)
    with pytest.raises(tenfold.InputError, match=absent):
        tenfold.serve(elsewhere, port=0)
    write_encoder(tmp_path / "tiny", seed=1)
    with pytest.raises(tenfold.InputError, match="differs from the one in"):
        elsewhere.predict(NEW)
    monkeypatch.setenv(FOLDERS_VARIABLE, str(shutil.copytree(folder, tmp_path / "renamed")))
    assert accuracy(elsewhere) > 0.95


def test_options_that_could_have_no_effect_are_refused_before_any_download(elsewhere):
    with pytest.raises(tenfold.InputError, match="embed=True needs a column of text"):
        tenfold.fit(classes(), "y", embed=True)
    with pytest.raises(tenfold.InputError, match="Naive Bayes counts words"):
        tenfold.fit(topics(), "y", embed=True, models="bayes")


def test_an_unusable_encoder_is_refused(tmp_path):
    dense = write_encoder(tmp_path / "dense", modules=modules("Transformer", "Pooling", "Dense"))
    damaged = write_encoder(tmp_path / "damaged")
    (damaged / "onnx" / "model.onnx").write_text("no graph")
    for given, problem in [
        (tmp_path, "needs the files onnx/model.onnx and tokenizer.json"),
        (dense, "its Dense layer is not supported"),
        (damaged, "Cannot use the encoder 'damaged'"),
        (tmp_path / "absent", "is no folder"),
    ]:
        with pytest.raises(tenfold.InputError, match=problem):
            tenfold.fit(topics(), "y", encoder=given)


@pytest.mark.parametrize("module", ["onnxruntime", "tokenizers"])
def test_a_missing_library_gives_the_install_command(elsewhere, folder, module, monkeypatch):
    monkeypatch.setenv(FOLDERS_VARIABLE, str(folder))
    monkeypatch.setitem(sys.modules, module, None)
    for use in (elsewhere.predict, lambda rows: tenfold.fit(rows, "y", encoder=folder)):
        with pytest.raises(tenfold.InputError, match=r"pip install 'tenfold\[text\]'"):
            use(NEW)


def test_the_default_encoder_from_the_hub(tmp_path, monkeypatch):
    """The new texts share no telling word with the training texts."""
    try:
        huggingface_hub.list_repo_files(DEFAULT_ENCODER)
    except Exception as error:
        pytest.skip(f"the hub cannot be reached: {error}")
    things = {
        "food": "bread cheese soup apples rice pasta butter onions cake yoghurt",
        "animal": "dogs cats horses wolves lions sheep goats bears foxes rabbits",
    }
    rows = [
        {"text": f"tell me more about {thing}", "y": label}
        for label, own in things.items()
        for thing in own.split()
    ]
    pl.DataFrame(rows).write_csv(tmp_path / "rows.csv")
    (tmp_path / "new.csv").write_text("text\ntell me about pizza\ntell me about tigers\n")

    def run(*arguments):
        return subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, check=False)

    command = [sys.executable, "-m", "tenfold"]
    fitted = run(*command, "fit", "rows.csv", "--target", "y", "--embed", "--out", "model")
    assert fitted.returncode == 0, fitted.stderr

    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
    refused = run(*command, "predict", "model", "new.csv")
    assert refused.returncode == 2
    assert not list(tmp_path.glob("empty/**/*.onnx"))
    (advice,) = [line for line in refused.stderr.splitlines() if "hf download" in line]
    arguments = shlex.split(advice.partition("hf ")[2])
    assert run(Path(sys.executable).with_name("hf"), *arguments).returncode == 0
    predicted = run(*command, "predict", "model", "new.csv")
    assert pl.read_csv(predicted.stdout.encode())["prediction"].to_list() == ["food", "animal"]
