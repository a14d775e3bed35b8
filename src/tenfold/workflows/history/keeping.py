"""The last step of `fit`: its model is given a `History`."""

from collections.abc import Mapping
from dataclasses import replace

from tenfold.inference.history import History
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.history.options import store_options
from tenfold.workflows.history.overlap import tally_rows
from tenfold.workflows.study import Study


def with_history(study: Study, rows: Dataset, data: object, given: Mapping[str, object]) -> Study:
    """The model learned from `rows`, which were read from `data` under the `given` options."""
    # The model's columns name the encoder, without the path that the option may hold.
    options = store_options({**given, "seed": rows.seed or None, "encoder": None}, data)
    history = History(options, tally_rows(study.model, rows.table), rows.time)
    model = replace(study.model, predictor=replace(study.model.supervised, history=history))
    tested = model if study.tested_model is study.model else study.tested_model
    return replace(study, model=model, tested_model=tested)
