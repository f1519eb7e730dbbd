"""FASTA, with each record's header as its label."""

from .source import Source
from .table import Options, Table


def read_fasta(source: Source, options: Options) -> Table:
    numbers, labels, pieces = [], [], list[list[str]]()
    for number, line in source.filled_lines():
        line = line.strip()
        if line.startswith(">"):
            numbers.append(number)
            labels.append(line[1:])
            pieces.append([])
        elif line.startswith((";", "#", "!")):
            continue
        elif not pieces:
            raise source.error(number, 'expected a header that starts with ">"')
        elif ">" in line:
            raise source.error(number, 'a header\'s ">" must start a line. Add a line break')
        elif "\x1b" in line:
            raise source.error(number, "a sequence has a control character. Delete it")
        else:
            pieces[-1] += line.upper().split()
    return Table.fixed(source.places(numbers), labels, text=list(map("".join, pieces)))
