"""Printing reports. They are plain JSON data here, so a recalled one prints as a new one does."""

from __future__ import annotations

import json
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def print_json(data: object) -> None:
    print(json.dumps(data, indent=2))


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def print_document(report: dict[str, Any], *, look: bool, as_json: bool) -> None:
    """Errors and warnings go to stderr. The rest goes to stdout, unless JSON will."""
    for text in report["messages"]:
        print(text, file=sys.stderr)
    if as_json:
        return
    results = report["results"]
    states = [item["state"] for item in results]
    unchecked: dict[str, int] = {}
    for item in results:
        if item["state"] == "unchecked":
            why = "; ".join(item["reasons"][:3]) + "; ..." * (len(item["reasons"]) > 3)
            unchecked[why] = unchecked.get(why, 0) + 1
        elif look and item["state"] == "stale" and not item["error"]:
            print(f"{item['location']}: {item['name']} is stale: {'; '.join(item['reasons'])}")
    for why, number in unchecked.items():
        print(f"{report['document']}: {count(number, 'result')} unchecked, made elsewhere: {why}")
    tally = [
        f"{states.count(state)} {state}"
        for state in ("fresh", "unchecked", "stale")
        if state in states
    ]
    ending = (
        ""
        if look
        else f"; wrote {report['output']}"
        if report["written"]
        else "; nothing to write" * report["ok"]
    )
    nothing = "no results" if report["ok"] else "failed"
    print(f"{report['document']}: {', '.join(tally) or nothing}{ending}")
    for line in (*(() if look else report["changes"]), *report["notes"]):
        print(f"  {line}")
