"""Finding the sentence encoder that a fit asks for, or that a saved model names."""

import os
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from tenfold.columns.text import EncoderName
from tenfold.inference.text.sentences import TOKENIZER, Embedder
from tenfold.runtime.errors import InputError, MissingPartError
from tenfold.runtime.extras import import_extra
from tenfold.runtime.wording import quoted

# Small and quick on a CPU, trained on a billion pairs of English sentences, and Apache-licensed.
DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
FOLDERS_VARIABLE = "TENFOLD_ENCODERS"
_FILES = ("*.json", "*model.onnx", "*model.onnx?data")
_opened: dict[str, Embedder] = {}


def fetch_encoder(given: str | os.PathLike[str]) -> EncoderName:
    """Open a folder, or download by a name on the hub. Nothing else in Tenfold downloads."""
    folder = Path(given).expanduser()
    if folder.is_dir():
        embedder = _open(folder.resolve(), folder.resolve().name)
        return EncoderName(embedder.folder.name, embedder.checksum, embedder.width)
    name = str(given)
    hub = _hub()
    try:
        # The caller's own `Progress` says what is going on, or has been told to be quiet.
        with _hub(".utils").disable_progress_bars():
            folder = Path(hub.snapshot_download(name, allow_patterns=list(_FILES)))
    except Exception as error:  # The hub's client raises its own types, and its HTTP library's.
        raise InputError(
            f"The encoder {quoted(name)} is no folder, and cannot be downloaded from the Hugging "
            f"Face hub ({type(error).__name__}). Check the name and the connection, or give the "
            "folder of an encoder."
        ) from error
    embedder = _open(folder, name)
    return EncoderName(name, embedder.checksum, embedder.width, revision=folder.name)


def embedder_for(encoder: EncoderName) -> Embedder:
    """Return the encoder with this checksum from this machine's files, or say how to get it."""
    if encoder.checksum in _opened:
        return _opened[encoder.checksum]
    state = "is not on this machine"
    for folder in _places(encoder):
        if (folder / TOKENIZER).is_file():
            try:
                if _open(folder, encoder.name).checksum == encoder.checksum:
                    return _opened[encoder.checksum]
            except MissingPartError:
                raise
            except InputError:
                pass  # A damaged copy differs too, and the next place may have a good one.
            state = f"differs from the one in {folder}"
    remedy = f"Copy the folder that it was fitted with, and set {FOLDERS_VARIABLE} to its path."
    if encoder.revision:
        patterns = " ".join(f'--include "{pattern}"' for pattern in _FILES)
        remedy = (
            "For a machine without internet, add --local-dir FOLDER to the download, copy "
            f"that folder over and set {FOLDERS_VARIABLE} to its path. Download it with: "
            f"hf download {encoder.name} --revision {encoder.revision} {patterns} --force-download"
        )
    raise MissingPartError(
        f"The model needs the encoder {quoted(encoder.name)} with checksum "
        f"{encoder.checksum[:12]}, which {state}. {remedy}"
    )


def _places(encoder: EncoderName) -> Iterator[Path]:
    for listed in filter(None, os.environ.get(FOLDERS_VARIABLE, "").split(os.pathsep)):
        yield Path(listed).expanduser().resolve()
    if not encoder.revision:
        yield Path(encoder.name).resolve()
        return
    cached = _hub().try_to_load_from_cache(encoder.name, TOKENIZER, revision=encoder.revision)
    if isinstance(cached, str):
        yield Path(cached).parent


def _hub(part: str = "") -> ModuleType:
    return import_extra(f"huggingface_hub{part}", "Embedding text", "text")


def _open(folder: Path, name: str) -> Embedder:
    try:
        embedder = Embedder(folder)
    except MissingPartError:
        raise
    except Exception as error:  # ONNX Runtime and tokenizers raise types of their own.
        raise InputError(
            f"Cannot use the encoder {quoted(name)}: {str(error).rstrip('. ')}. Choose a sentence "
            f"encoder with ONNX weights, such as {DEFAULT_ENCODER}."
        ) from error
    earlier = _opened.setdefault(embedder.checksum, embedder)
    earlier.folder = folder
    return earlier
