"""From a file to a `Dataset`.

`source` turns a file into lines, `formats` tells what they are, a format's reader makes a `Table`
of them, and `datafile` picks the label and the samples from that. `labels` reads a label cell.
"""
