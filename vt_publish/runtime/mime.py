"""Our own types of display data."""

TABLE = "application/vnd.vt-publish.table+json"
IMAGE = "application/vnd.vt-publish.image+json"
MODULE = "vt_module"  # A type of message: what follows is that module's output.
