"""What every computation needs, whatever it computes.

`job` owns threads, progress and Ctrl-C, and `machine` knows what the process may use. `common` and
the headers are the base of all native code, which trusts its arguments: Python checks them first.
"""

from .job import Job
from .machine import fits_in_memory, require_memory
from .progress import muted, open_job, part_of, spans, steps
from .text import counted, is_number, printable, spell, warn
from .types import Floats, Integers, PathLike, public
