"""The kernel over a pretrained sentence encoder.

`kernel` has the class. `model_files` finds an encoder's files, in a folder or on the Hub, and
`settings` reads what they ask for, and splits texts into windows. `encoders` runs the graph on
those, or an object of the user's on the texts, and caches the vectors.
"""
