"""Workstation tools that compile model sets and galleries."""
