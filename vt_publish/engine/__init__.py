"""Deciding what must run, running it, and selecting results from what has run.

`lookup` and `selection` only read the store, and the client uses them too. The rest is the
server's.
"""
