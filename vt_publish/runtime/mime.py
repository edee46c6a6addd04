"""Our own types of display data."""

TABLE = "application/vnd.vt-publish.table+json"
IMAGE = "application/vnd.vt-publish.image+json"
