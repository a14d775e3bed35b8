"""Support vector machines: with a kernel by SMO, and linear for wide or sparse rows."""

from tenfold.interop import offer_to_skl2onnx
from tenfold.models.svm.classifier import SVC
from tenfold.models.svm.linear import LinearSVC
from tenfold.models.svm.regressor import SVR

__all__ = ["SVC", "SVR", "LinearSVC"]

offer_to_skl2onnx(SVC, SVR, LinearSVC)
