"""Time and memory of reading a file, and one ten times as large."""

import json
import tempfile
from functools import partial
from pathlib import Path

import corpora
import psutil
from measure import (
    argument_parser,
    best_time,
    in_fresh_process,
    peak_megabytes,
    print_header,
    print_row,
    sized,
)

import strkern as sk


def conllu(text):
    words = enumerate(text.split(), 1)
    return "".join(f"{i}\t{word}\t_\tX\t_\t_\t{i - 1}\tdep\t_\t_\n" for i, word in words)


# A file's first line, its samples, how many in the smaller file, and a sample's lines.
FILES = {
    "csv": ("label;text\n", corpora.prose, 30_000, lambda text: f'a;"{text}"'),
    "tsv": ("label\ttext\n", corpora.prose, 30_000, lambda text: f"a\t{text}"),
    "jsonl": ("", corpora.prose, 30_000, lambda text: json.dumps({"label": "a", "text": text})),
    "fasta": ("", corpora.variants, 5000, lambda text: f">a\n{text[:400]}\n{text[400:]}"),
    "ptb": ("", corpora.parse_trees, 3000, str),
    "conllu": ("", corpora.prose, 500, conllu),
}


def run(path):
    read = sk.read
    before = psutil.Process().memory_info().rss / 1e6
    return best_time(partial(read, path), min_runs=2), peak_megabytes() - before


if __name__ == "__main__":
    argument_parser(__doc__).parse_args()
    print_header("file", "MB", "seconds", "added MB", "ten times: seconds", "added MB")
    with tempfile.TemporaryDirectory() as folder:
        for suffix, (header, corpus, n, spell) in FILES.items():
            path, cells = Path(folder, f"data.{suffix}"), []
            body = "".join(f"{spell(sample)}\n" for sample in corpus(sized(500, 10)))
            body *= sized(n // 500, 1)
            for times in 1, 10:
                path.write_text(header + body * times)
                seconds, added = in_fresh_process(run, path)
                cells += [f"{seconds:.2f}", f"{added:.0f}"]
            print_row(suffix, f"{len(body) / 1e6:.1f}", *cells)
