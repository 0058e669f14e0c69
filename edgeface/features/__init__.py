"""Descriptions of one aligned face: Gabor jets, LGBPHS, texture and embeddings."""
