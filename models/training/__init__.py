"""Scripts that make the embedded nets. Run them from the repository root with `python -m`."""
