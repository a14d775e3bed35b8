"""Introduces our estimators to tools that know scikit-learn's by their classes.

Inheriting from those classes would import most of scikit-learn with each of ours. So each
introduction waits until the program imports the tool itself.
"""

import sys
from importlib import import_module

from tenfold.runtime.imports import after_import


def offer_to_skl2onnx(*classes: type) -> None:
    after_import("skl2onnx", lambda: import_module(f"{__name__}.to_skl2onnx").register(classes))


def offer_to_shap(family: type) -> None:
    after_import("shap", lambda: import_module(f"{__name__}.to_shap").register(family))


def offer_to_plot_tree(*classes: type) -> None:
    """Make them count as scikit-learn's trees, which `plot_tree` and `export_text` insist on."""

    def register() -> None:
        for own in classes:
            getattr(sys.modules["sklearn.tree"], own.__name__).register(own)

    after_import("sklearn.tree", register)
