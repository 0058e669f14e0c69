"""Files, USB, network and CSI cameras, as streams of frames. `open_source` reads any of them."""

from edgeface.sources.frame import Frame, SourceError
from edgeface.sources.source import Source, open_source

__all__ = ["Frame", "Source", "SourceError", "open_source"]
