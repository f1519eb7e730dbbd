"""What strkern keeps in files. Every later release must open what this one writes.

`files` has `save` and `load`, which leave a compact model's bytes to that model. `archive` is any
other model's container, and `values` the spelling of what is in it (docs/formats.md).
`consistency` checks that the parts of a loaded model fit each other.
`resumable` is an unfinished Gram matrix, which `fingerprint` ties to its job (docs/formats.md).
"""
