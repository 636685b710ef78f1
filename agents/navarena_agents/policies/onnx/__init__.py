"""Writes a network as an ONNX file, and checks the file against the original."""

from navarena_gym.core.errors import import_extra

for _module in ("torch", "onnxscript", "onnxruntime"):
    import_extra(_module, "onnx", "Exporting to ONNX")
