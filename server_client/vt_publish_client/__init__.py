"""The client: it checks stored results, and asks the server for what is stale."""

from vt_publish_client.build import Build

__all__ = ["Build"]
