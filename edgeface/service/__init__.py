"""The long-running camera and worker processes."""
