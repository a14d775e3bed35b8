"""A whole model as an ONNX graph. Nothing here is imported until a model is exported."""
