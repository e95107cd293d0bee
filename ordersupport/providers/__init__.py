"""Models to put in the loop: three HTTP formats, recordings of them, and the practice model."""
