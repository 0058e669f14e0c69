"""Comparisons between descriptions, and the evidence that they give."""
