"""The files that hold model sets and bundles."""
