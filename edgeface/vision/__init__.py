"""From pixels to aligned faces: photos, nets, detection, alignment, motion and quality."""
