"""Running a vistrail's pipeline inside a kernel.

Like `vt_publish.runtime`, this package is loaded by path into environments that do not have
vt-publish, and only when a vistrail runs. So its imports are relative, they reach only itself and
that package, and it keeps to the syntax of Python 3.9.
"""
