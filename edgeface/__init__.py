"""A streaming face recogniser. `Recognizer` names faces in images; `subscribe` yields a worker's events."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# onnxruntime reads this on import, and otherwise reports to its maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# Our matrices are small: BLAS threads would only spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

if TYPE_CHECKING:
    from edgeface.errors import EdgefaceError as EdgefaceError
    from edgeface.recognition.recognizer import Recognizer as Recognizer
    from edgeface.records import Event as Event
    from edgeface.records import Face as Face
    from edgeface.transport.subscriber import AsyncSubscriber as AsyncSubscriber
    from edgeface.transport.subscriber import Subscriber as Subscriber
    from edgeface.transport.subscriber import subscribe as subscribe
    from edgeface.tuning import RecognitionSettings as RecognitionSettings

_HOMES = {
    "AsyncSubscriber": "transport.subscriber",
    "EdgefaceError": "errors",
    "Event": "records",
    "Face": "records",
    "RecognitionSettings": "tuning",
    "Recognizer": "recognition.recognizer",
    "Subscriber": "transport.subscriber",
    "subscribe": "transport.subscriber",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that a subscriber never loads numba or onnxruntime."""
    if name not in _HOMES:
        raise AttributeError(f"module 'edgeface' has no attribute {name!r}")
    return getattr(import_module(f"edgeface.{_HOMES[name]}"), name)
