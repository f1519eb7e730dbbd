"""Models in files: `archive` has the container, and `values` the spelling of what is in it.

docs/models.md describes the format. Every later release must open what this one writes.
"""
