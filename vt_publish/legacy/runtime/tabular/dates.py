"""Converting lists of timestamps and strings to dates, and dates to matplotlib's numbers."""

from __future__ import annotations

import re
import zoneinfo
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from typing import Any

from ..calls import Call, ModuleError
from ..kinds import Library
from .files import needed


def add_to(library: Library) -> None:
    strings = {"strings": "List", "format": "String", "timezone": "String"}
    for name, inputs, convert in (
        ("Timestamps", {"timestamps": "List"}, _from_timestamps),
        ("Strings", strings, _from_strings),
    ):
        _define(library, f"{name}ToDates", inputs, convert, numbers=False)
        _define(library, f"{name}ToMatplotlib", inputs, convert, numbers=True)
    given = {"datetimes": "List"}
    _define(library, "DatesToMatplotlib", given, lambda call: call.get("datetimes"), numbers=True)


def _define(
    library: Library,
    name: str,
    inputs: dict[str, str],
    convert: Callable[[Call], Any],
    *,
    numbers: bool,
) -> None:
    @library.define(f"convert|dates|{name}", inputs, {"dates": "List"}, product="dates")
    def compute(call: Call) -> None:
        """Converts a list of dates from one form to another."""
        dates = convert(call)
        if numbers:
            dates = needed(call, "matplotlib.dates", "matplotlib").date2num(dates)
        call.set("dates", dates)


def _from_timestamps(call: Call) -> list[datetime]:
    return [datetime.fromtimestamp(float(item), timezone.utc) for item in call.get("timestamps")]


def _from_strings(call: Call) -> list[datetime]:
    form, zone = call.get("format", ""), call.get("timezone", "")
    if form:
        dates = [datetime.strptime(text, form) for text in call.get("strings")]
    else:
        parse = needed(call, "dateutil.parser", "python-dateutil").parse
        dates = [parse(text, ignoretz=True) for text in call.get("strings")]
    if zone == "local":
        return [date.astimezone() for date in dates]
    return [date.replace(tzinfo=_zone(call, zone)) for date in dates] if zone else dates


def _zone(call: Call, name: str) -> Any:
    """An offset such as -0500, or a name such as Europe/Paris."""
    if offset := re.fullmatch(r"([-+]?)(\d\d??)(\d\d)?", name):
        span = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-span if offset[1] == "-" else span)
    try:
        return zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError):
        raise ModuleError(call, f'there is no time zone "{name}"') from None
