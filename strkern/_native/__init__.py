"""The engines: arrays in, numbers out.

``job`` owns threads, progress and Ctrl-C. ``gram`` is the one matrix builder: it asks an
``Engine`` for raw rows, then scales and stores them. Every other module is an encoding, an index
or an engine. An index is shared and read-only; an engine is one thread's scratch space over it.
Nothing here validates its arguments, which is the work of ``strkern._kernels``.
"""
