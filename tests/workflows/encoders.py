"""A tiny sentence encoder, and texts whose classes only it can tell from a few examples."""

import json

import numpy as np
import onnx
import polars as pl
import tokenizers
from onnx import TensorProto, helper, numpy_helper

WIDTH = 8
TOPICS = ["fruit", "tool", "beast", "star"]
_SYLLABLES = [first + second for first in "bdgklmnprst" for second in "aeiou"]
# Each topic has so many words that a few training texts hold hardly any of them twice.
_SPELLINGS = np.random.default_rng(0).permutation([a + b for a in _SYLLABLES for b in _SYLLABLES])
WORDS = dict(zip(TOPICS, _SPELLINGS[:1_200].reshape(len(TOPICS), -1).tolist(), strict=True))
TOKENS = ["[UNK]", *(word for own in WORDS.values() for word in own)]


def token_vectors(seed=0):
    """A topic's words lie around an axis of their own."""
    vectors = 0.2 * np.random.default_rng(seed).normal(size=(len(TOKENS), WIDTH))
    vectors[1:] += np.eye(WIDTH)[np.arange(len(TOPICS))].repeat(len(WORDS["tool"]), axis=0)
    return vectors.astype(np.float32)


def write_encoder(folder, seed=0, **files):
    """A token's state is its vector plus the mean of its text's, so padding would show.

    `files` are further JSON files, by their names without the ending.
    """
    (folder / "onnx").mkdir(parents=True)
    nodes = [
        helper.make_node("Gather", ["table", "input_ids"], ["own"]),
        helper.make_node("ReduceMean", ["own"], ["context"], axes=[1]),
        helper.make_node("Add", ["own", "context"], ["last_hidden_state"]),
    ]
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT64, ["texts", "tokens"])
        for name in ("input_ids", "attention_mask")
    ]
    shape = ["texts", "tokens", WIDTH]
    output = helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, shape)
    table = numpy_helper.from_array(token_vectors(seed), "table")
    graph = helper.make_graph(nodes, "encoder", inputs, [output], [table])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, folder / "onnx" / "model.onnx")

    vocabulary = {token: number for number, token in enumerate(TOKENS)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokenizer.save(str(folder / "tokenizer.json"))
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / f"{name}.json").write_text(json.dumps(content))
    return folder


def topics(n_rows=45, seed=0, names=tuple(TOPICS[:3])):
    rng = np.random.default_rng(seed)
    labels = np.resize(names, n_rows)
    texts = [" ".join(rng.choice(WORDS[label], rng.integers(4, 8))) for label in labels]
    return pl.DataFrame({"text": texts, "y": labels})
