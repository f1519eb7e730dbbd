"""f(z) = Σᵢ coefᵢ k(xᵢ, z), with the xᵢ folded into one weighted index where the kernel allows it.

`fold` picks the kind of `Expansion` for a kernel. The weights that make it fast are also its
explanation. An expansion is read-only once made, so threads can share it.
"""
