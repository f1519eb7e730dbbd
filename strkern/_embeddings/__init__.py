"""The kernel over a pretrained sentence encoder.

`kernel` has the class, and `cache` the vectors of recent texts. `model_files` finds an encoder's
files, and `encoders` runs it, or an object of the user's.
"""
