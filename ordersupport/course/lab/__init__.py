"""The lab: its paper path, the evidence that one call writes, and the checks on that evidence."""
