"""The model set, nets, calibration and demo that ship with edgeface."""
