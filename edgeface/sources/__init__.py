"""Files, USB, network and CSI cameras, as streams of frames."""
