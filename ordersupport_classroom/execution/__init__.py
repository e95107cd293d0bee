"""Runs one notebook in an isolated IPython shell, and checks its answers."""
