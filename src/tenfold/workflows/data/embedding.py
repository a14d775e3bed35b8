"""The step of `fit` that gives the text columns an encoder, and embeds their cells."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from tenfold.columns.text import Text
from tenfold.inference.text.encoders import (
    DEFAULT_ENCODER,
    FOLDERS_VARIABLE,
    embedder_for,
    fetch_encoder,
)
from tenfold.results.finding import Finding
from tenfold.results.progress import FindingLog
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import quoted
from tenfold.workflows.data.dataset import Dataset


@contextmanager
def embedded(
    dataset: Dataset, encoder: str | os.PathLike[str] | None, log: FindingLog
) -> Iterator[Dataset]:
    """Yield the rows with their text columns embedded. Until the block ends, no text is redone."""
    names = [column.name for column in dataset.columns if isinstance(column, Text)]
    if not names:
        raise InputError(
            f"{option('embed', True)} needs a column of text, and no input is one. If one holds "
            f"sentences, say so with {option('kind', {'COLUMN': 'text'})}."
        )
    log.progress.stage("Fetching the encoder")
    chosen = fetch_encoder(encoder or DEFAULT_ENCODER)
    if not chosen.revision:
        message = (
            f"The model file names the encoder {quoted(chosen.name)} but not its path. To use the "
            f"model, set {FOLDERS_VARIABLE} to that folder, or work in the folder that holds it."
        )
        log.add([Finding("encoder_folder", message)])
    columns = [
        replace(column, encoder=chosen) if isinstance(column, Text) else column
        for column in dataset.columns
    ]
    texts = [text for name in names for text in dataset.table.frame[name].drop_nulls()]
    embedder = embedder_for(chosen)
    with embedder.remembering():
        log.progress.stage("Embedding the texts", len(texts))
        embedder.embed(texts, log.progress.advance)
        yield replace(dataset, columns=tuple(columns))
