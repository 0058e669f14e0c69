"""onnxruntime sessions that use one thread, never spin and never fall back silently."""

import os
from pathlib import Path
from typing import Any

import onnxruntime
import platformdirs

from edgeface.errors import EdgefaceError
from edgeface.picture import Floats
from edgeface.tuning import Provider

_PROVIDERS = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "tensorrt": "TensorrtExecutionProvider",
}


class Net:
    """An ONNX model with one NCHW input. `run` may be called from several threads."""

    def __init__(self, model: bytes, provider: Provider = "cpu") -> None:
        wanted = _PROVIDERS[provider]
        if wanted not in onnxruntime.get_available_providers():
            raise EdgefaceError(
                f"this onnxruntime has no {provider} provider: install onnxruntime-gpu, or set provider to cpu"
            )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        options.enable_mem_pattern = False  # It would keep a plan for each size of window.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(model, options, [(wanted, _provider_options(provider))])
        self._session.disable_fallback()
        self._session._model_bytes = None  # Only a fallback would read this copy of the model.
        self.provider: str = self._session.get_providers()[0]
        if self.provider != wanted:
            raise EdgefaceError(
                f"the {provider} provider did not start: check its libraries, or set provider to cpu"
            )
        entry = self._session.get_inputs()[0]
        self._input: str = entry.name
        self.input_shape: list[Any] = entry.shape
        self.colour: bool = entry.shape[1] == 3

    def run(self, batch: Floats, outputs: list[str] | None = None) -> list[Floats]:
        return list(self._session.run(outputs, {self._input: batch}))


def _provider_options(provider: Provider) -> dict[str, Any]:
    if provider != "tensorrt":
        return {}
    cache = Path(os.environ.get("CACHE_DIRECTORY") or platformdirs.user_cache_dir("edgeface"))
    cache /= f"tensorrt-{onnxruntime.__version__}"
    cache.mkdir(parents=True, exist_ok=True)
    return {"trt_engine_cache_enable": True, "trt_engine_cache_path": str(cache)}
