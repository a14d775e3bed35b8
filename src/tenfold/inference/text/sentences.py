"""Running a sentence encoder, which is a folder laid out as sentence-transformers saves one.

References
----------
Reimers and Gurevych (2019), Sentence-BERT: sentence embeddings using Siamese BERT-networks.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from tenfold.runtime.arrays import Array
from tenfold.runtime.extras import import_extra
from tenfold.runtime.threads import row_blocks, thread_map

TOKENIZER = "tokenizer.json"
_WEIGHTS = ("onnx/model.onnx", "model.onnx")
# BERT's limit, for an encoder that states none.
_USUAL_MAX_TOKENS = 512
# A larger batch is no faster on one thread, and takes more memory.
_TOKENS_AT_ONCE = 1_024
# So many texts are tokenised together, which is enough to fill batches of equal length.
_TEXTS_AT_ONCE = 4_096
# Outside a fit, this many vectors are kept for a blend's other members and for reasons.
_MOST_REMEMBERED = 16_384
# Each takes shape (n_texts, n_tokens, width) to (n_texts, width).
_POOLINGS: dict[str, Callable[[Array], Array]] = {
    "mean": lambda tokens: tokens.mean(axis=1),
    "max": lambda tokens: tokens.max(axis=1),
    "cls": lambda tokens: tokens[:, 0],
    "lasttoken": lambda tokens: tokens[:, -1],
}


class Settings(NamedTuple):
    """What the encoder's own configuration says about turning a text into one vector."""

    pooling: str
    normalises: bool
    max_tokens: int
    lowers: bool

    @classmethod
    def read(cls, folder: Path) -> Self:
        """An encoder without a list of modules gives the mean of its tokens, at length 1."""
        listing = _json(folder / "modules.json")
        modules = {own["type"].rpartition(".")[2]: own["path"] for own in listing}
        if unknown := modules.keys() - {"Transformer", "Pooling", "Normalize"}:
            raise ValueError(f"its {min(unknown)} layer is not supported")
        modes = _json(folder / modules.get("Pooling", "1_Pooling") / "config.json")
        flags = [key for key, is_on in modes.items() if key.startswith("pooling_mode_") and is_on]
        named = [flag.removeprefix("pooling_mode_").split("_token")[0] for flag in flags]
        pooling = modes.get("pooling_mode") or " and ".join(named) or "mean"
        if pooling not in _POOLINGS:
            raise ValueError(f"its pooling by {pooling} is not supported")
        own = _json(folder / "sentence_bert_config.json")
        positions = _json(folder / "config.json").get("max_position_embeddings", _USUAL_MAX_TOKENS)
        length = _json(folder / "tokenizer_config.json").get("model_max_length", positions)
        return cls(
            pooling,
            normalises=not modules or "Normalize" in modules,
            max_tokens=int(own.get("max_seq_length") or min(length, positions)),
            lowers=bool(own.get("do_lower_case")),
        )


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}


class Embedder:
    """An opened encoder, which any thread may call. Its `checksum` covers files and settings."""

    def __init__(self, folder: Path) -> None:
        onnxruntime = import_extra("onnxruntime", "Embedding text", "text")
        tokenizers = import_extra("tokenizers", "Embedding text", "text")
        weights = next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)
        if weights is None or not (folder / TOKENIZER).is_file():
            raise ValueError(f"it needs the files {_WEIGHTS[0]} and {TOKENIZER}")
        self.folder = folder
        self._settings = Settings.read(folder)

        digest = hashlib.sha256(json.dumps(self._settings).encode())
        # Large weights continue in a file such as model.onnx_data.
        for path in [folder / TOKENIZER, *sorted(weights.parent.glob(f"{weights.name}*"))]:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        self.checksum = digest.hexdigest()

        tokenizer = tokenizers.Tokenizer.from_file(str(folder / TOKENIZER))
        tokenizer.padding = None
        tokenizer.truncation = tokenizers.Truncation(self._settings.max_tokens)
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        # Batches run side by side on Tenfold's own threads, which obey `jobs` and survive a fork.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        self._known: dict[bytes, Array] = {}
        self._n_fits = 0
        self.width = self._run([self._tokens("a")]).shape[1]

    @contextmanager
    def remembering(self) -> Iterator[None]:
        """Keep every vector for the length of a fit, so that no text is embedded twice."""
        self._n_fits += 1
        try:
            yield
        finally:
            self._n_fits -= 1
            self._forget()

    def embed(self, texts: Sequence[str], advance: Callable[[int], None] | None = None) -> Array:
        """Return shape (n_texts, width). `advance` hears how many more texts are done."""
        vectors = np.empty((len(texts), self.width), np.float32)
        for block in row_blocks(len(texts), _TEXTS_AT_ONCE):
            vectors[block] = self._embed_block(texts[block], advance or (lambda n_texts: None))
        return vectors

    def _embed_block(self, texts: Sequence[str], advance: Callable[[int], None]) -> list[Array]:
        known = self._known
        keys = [hashlib.sha256(text.encode()).digest() for text in texts]
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in known}
        advance(len(texts) - len(new))
        # Texts of one length need no padding, so none can affect another's vector.
        by_length = defaultdict(list)
        for key, text in new.items():
            tokens = self._tokens(text)
            by_length[len(tokens)].append((key, tokens))

        def run(batch: list[tuple[bytes, list[int]]]) -> None:
            own_keys, tokens = zip(*batch, strict=True)
            known.update(zip(own_keys, self._run(tokens), strict=True))
            advance(len(batch))

        batches = [
            alike[block]
            for length, alike in by_length.items()
            for block in row_blocks(len(alike), _TOKENS_AT_ONCE // (length + 1) + 1)
        ]
        thread_map(run, batches)
        self._forget()
        return [known[key] for key in keys]

    def _forget(self) -> None:
        # Another thread may be reading the old dict, so it is replaced and never cleared.
        if not self._n_fits and len(self._known) > _MOST_REMEMBERED:
            self._known = {}

    def _tokens(self, text: str) -> list[int]:
        return self._tokenizer.encode(text.lower() if self._settings.lowers else text).ids

    def _run(self, tokens: Sequence[list[int]]) -> Array:
        ids = np.array(tokens, np.int64)
        if not ids.size:
            return np.zeros((len(ids), self.width), np.float32)
        offered = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        inputs = {own.name: offered.get(own.name) for own in self._session.get_inputs()}
        states = self._session.run(None, inputs)[0]
        if states.ndim != 3:
            raise ValueError("its first output is not a vector for each token")
        # A copy lets go of the other tokens' vectors.
        vectors = np.array(_POOLINGS[self._settings.pooling](states), np.float32)
        if self._settings.normalises:
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
        return vectors
