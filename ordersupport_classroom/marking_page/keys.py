"""Short digests, for addresses that give away no name and for noticing that a page is old."""

import hashlib


def key_of(*facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]
