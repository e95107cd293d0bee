"""Builds the browser edition. What differs once it is running is in browser.py."""
