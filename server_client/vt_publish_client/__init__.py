"""The client: it checks stored results, and asks the server for what is stale."""

__all__ = ["Build"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vt_publish_client.build import Build


def __getattr__(name: str) -> object:
    """Loaded on first use: a starting server needs only `addresses`, and needs it at once."""
    if name not in __all__:
        raise AttributeError(f"module 'vt_publish_client' has no attribute {name!r}")
    from vt_publish_client.build import Build

    return Build
