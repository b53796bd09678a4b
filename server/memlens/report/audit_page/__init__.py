"""The parts of the HTML audit. `as_html` puts them into the templates in `html/`.

The page is for someone who was sent it, and has neither the code nor memlens. It goes from the
verdict (`cover`) through the sources (`sources`) to each finding (`entries`) and its code
(`excerpts`, `model_evidence`).
"""
