"""The course as static pages and slides, made from the notebooks' saved outputs."""
