"""Using a project's index, and mending one that is damaged.

On a shared server it holds only runs, which can be made again. Histories and links are elsewhere.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from vt_publish.errors import VtError
from vt_publish.store.database import Store
from vt_publish.store.index import DAMAGED
from vt_publish.store.mending import mend
from vt_publish_server.access import Refusal
from vt_publish_server.logs import log


class Mended(Refusal):
    def __init__(self) -> None:
        message = "an index was damaged. What could be read of it is in use again"
        remedy = "Ask again. In a project of your own, check its versions, tags and notes."
        super().__init__(503, message, remedy, "mended", retry_after=1)


@contextlib.contextmanager
def using(store: Store) -> Iterator[Store]:
    """Raises `Mended` if the block met damage. It can then be tried again."""
    try:
        yield store
    except VtError as error:
        if error.code != DAMAGED:
            raise
        if warning := mend(store):
            log.warning(warning)
        raise Mended from None
    finally:
        store.index.close()
