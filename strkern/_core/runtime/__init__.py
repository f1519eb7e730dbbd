"""What every computation needs, whatever it computes.

`job` owns threads, progress and Ctrl-C, and `machine` knows what the process may use. `common` and
the headers are the base of all native code, which trusts its arguments: Python checks them first.
"""
