"""`vt-publish server`. It works on the store's folder, whether or not a server is running."""

from __future__ import annotations

import argparse
import contextlib
import sys
from pathlib import Path
from typing import Any

from vt_publish.cli.output import count, print_json
from vt_publish.cli.serve import add_store, store_folder
from vt_publish_server import backup
from vt_publish_server.access import OPERATOR, RIGHTS
from vt_publish_server.operating import all_workflows, cancel_job, list_jobs
from vt_publish_server.registry import REGISTRY_FILE
from vt_publish_server.service.site import Site, open_store
from vt_publish_server.service.storage import Storage
from vt_publish_server.service.tokens import Tokens
from vt_publish_server.service.workflows import Workflows

Report = tuple[Any, list[str]]  # As JSON, and as lines.

_USAGE = {
    "token create": "NAME",
    "token list": "",
    "token revoke": "NAME",
    "jobs list": "",
    "jobs cancel": "ID",
    "workflows list": "",
    "set": "WFID",
    "remove": "WFID",
    "backup": "FILE",
    "restore": "FILE",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    choices = "; ".join(f"{action} {value}".strip() for action, value in _USAGE.items())
    add("words", nargs="+", metavar="ACTION", help=choices)
    add_store(parser)
    add("--rights", choices=RIGHTS, default="read", help="for a new token; default: read")
    add("--public", action="store_true", default=None, help="for set: open it to anyone")
    add("--private", action="store_false", dest="public", default=None, help="for set: close it")
    add("--environment", metavar="NAME", help="for set: one of the settings' environments")


def main(args: argparse.Namespace) -> int:
    words = [*args.words, "list"] if f"{' '.join(args.words)} list" in _USAGE else args.words
    action = next((name for name in _USAGE if name.split() == words[: name.count(" ") + 1]), "")
    if not action or len(words) != len(f"{action} {_USAGE[action]}".split()):
        usage = (f"  {name} {value}" for name, value in _USAGE.items())
        args.parser.error("\n".join(["give one of:", *usage]))
    store = store_folder(args)
    if action == "restore":
        number = backup.restore(Path(words[-1]), store)
        report: Report = {"workflows": number}, [f"Restored {count(number, 'workflow')} to {store}"]
    else:
        is_new = not (store / REGISTRY_FILE).exists()
        site = open_store(store, create=action == "token create")
        if is_new:
            print(f"Made a new store in {store}. Name another with --store.", file=sys.stderr)
        with contextlib.closing(site.registry):
            act = {"token": _token, "jobs": _jobs, "backup": _back_up}.get(words[0], _workflows)
            report = act(site, action.rpartition(" ")[2], words[-1], args)
    if args.json:
        print_json(report[0])
    else:
        print("\n".join(report[1]) or "There are none.")
    return 0


def _token(site: Site, action: str, name: str, args: argparse.Namespace) -> Report:
    tokens = Tokens(site.registry)
    if action == "create":
        secret = tokens.create(name, args.rights)
        return {"name": name, "rights": args.rights, "token": secret}, [secret]
    if action == "revoke":
        tokens.revoke(name)
        return {"revoked": name}, [f'Revoked "{name}".']
    return tokens.all(), [
        f"{item['name']:<20} {item['rights']:<8} made {item['created']}"
        + f", revoked {item['revoked']}" * bool(item["revoked"])
        for item in tokens.all()
    ]


def _jobs(site: Site, action: str, name: str, args: argparse.Namespace) -> Report:
    jobs = [cancel_job(site, name)] if action == "cancel" else list_jobs(site)
    return jobs[0] if action == "cancel" else jobs, [
        f"{job['id']}  {job['state']:<11} {job['created']}  {job['author'] or 'anonymous':<12}"
        f" {job['label']}"
        for job in jobs
    ]


def _workflows(site: Site, action: str, wfid: str, args: argparse.Namespace) -> Report:
    workflows = Workflows(site, Storage(site))
    if action == "remove":
        gone = workflows.remove(OPERATOR, wfid)
        return gone.to_json(), [f'Removed workflow {gone.id}, "{gone.name}".']
    found = all_workflows(site)
    if action == "set":
        changed = workflows.configure(
            OPERATOR, wfid, public=args.public, environment=args.environment
        )
        found = [item for item in all_workflows(site) if item["id"] == changed.id]
    return found[0] if action == "set" else found, [
        f"{item['id']:>5}  {item['name']:<30} {'public' if item['public'] else 'private':<8}"
        f"{item['bytes'] / 2**20:8.1f} MB  {item['owner']}  {item['environment']}".rstrip()
        for item in found
    ]


def _back_up(site: Site, action: str, target: str, args: argparse.Namespace) -> Report:
    number = backup.back_up(site, Path(target))
    return {"workflows": number}, [f"Wrote {count(number, 'workflow')} to {target}"]
