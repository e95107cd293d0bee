"""Measures whether an agent is right, and what it costs: cases, scores and the cost ledger."""
