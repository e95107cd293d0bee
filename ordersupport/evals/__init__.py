"""Is the assistant right, and what does it cost? Cases, scoring, comparison and the ledger."""
