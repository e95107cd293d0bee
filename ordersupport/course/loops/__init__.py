"""Judges a loop by what it does: plays it a scenario, and names the first thing that differs."""
