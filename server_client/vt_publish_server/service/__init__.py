"""All that a visitor can do on a server, free of HTTP. Only this layer enforces who may do what.

The JSON routes, the pages and the old protocols all call it. Its methods block.
"""

from __future__ import annotations

import contextlib
import functools

from vt_publish_server.service.building import Building
from vt_publish_server.service.cleaning import make_room
from vt_publish_server.service.exploring import Exploring
from vt_publish_server.service.inspecting import Inspecting
from vt_publish_server.service.jobs import Jobs
from vt_publish_server.service.projects import Projects
from vt_publish_server.service.publishing import Publishing
from vt_publish_server.service.queue import Around, Queue
from vt_publish_server.service.results import Results
from vt_publish_server.service.running import Runner, Running
from vt_publish_server.service.scanning import Scanner
from vt_publish_server.service.site import Site
from vt_publish_server.service.spreadsheet.books import Books
from vt_publish_server.service.storage import Storage
from vt_publish_server.service.tokens import Tokens
from vt_publish_server.service.workflows import Workflows


class Service:
    """`around` is entered for as long as a job runs, with the event that cancels it."""

    def __init__(self, site: Site, runner: Runner, around: Around = contextlib.nullcontext) -> None:
        self.local, self.settings, self.registry = site.local, site.settings, site.registry
        self.id: str = site.registry.query("SELECT id FROM store")[0][0]  # A restore keeps it.
        self.tokens, self.storage = Tokens(site.registry), Storage(site)
        self.workflows, self.results = Workflows(site, self.storage), Results(site)
        projects = Projects(site, self.storage)
        self.publishing = Publishing(site, self.workflows, self.storage, projects, self.results)
        self.running = Running(site, self.storage, projects, self.results, runner)
        self.queue = Queue(site.registry, site.settings.runs, site.settings.queue, around)
        self.jobs = Jobs(site, self.workflows, self.storage, self.running, self.queue)
        self.inspecting = Inspecting(site, self.running)
        self.books = Books(site.registry, local=site.local)
        editors = (site, self.workflows, self.publishing, self.running)
        self.building, self.exploring = Building(*editors), Exploring(*editors)
        if site.local:
            site.refresh = Scanner(site, self.results).refresh
        else:
            self.storage.recover()
            self.storage.make_room = functools.partial(make_room, site, self.storage, self.queue)
