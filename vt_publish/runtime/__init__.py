"""What runs inside a kernel, and beside it.

This package stands alone: it is loaded by path, under another name, into environments that do not
have vt-publish. So it imports only itself, the standard library and IPython, and keeps to the
syntax of Python 3.9.
"""
