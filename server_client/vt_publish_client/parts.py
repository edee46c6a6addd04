"""From a result's outputs to what a document embeds, and to the least that it must store."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from vt_publish import display
from vt_publish.answers import Part, Picture, Target
from vt_publish.errors import VtError
from vt_publish.outputs import Image, Output, Table, Text, Value
from vt_publish.references import Reference
from vt_publish.results import Entry, Result
from vt_publish.store.folder import image_name


def renditions(reference: Reference, target: Target) -> tuple[str, ...]:
    """Those wanted, the main one first. A format that the target cannot show gives way."""
    look = reference.display
    kind = look.format if look.format in target.formats else next(iter(target.formats), None)
    if kind is None or reference.kind == "value" or look.show in ("code", "none"):
        return ()
    dpi = f"@{look.dpi}" if look.dpi else ""
    wanted = [kind + dpi, *([target.fallback + dpi] if target.fallback else [])]
    wanted += [f"png@{target.dense}"] if target.dense and kind == "png" else []
    return tuple(dict.fromkeys(wanted))


def _main(image: Image, reference: Reference, target: Target) -> str | None:
    """The rendition to embed: the one wanted, else any that the target can show."""
    wanted = renditions(reference, target)[:1]
    others = (
        name
        for kind in target.formats
        for name in sorted(image.files)
        if name.partition("@")[0] == kind
    )
    return next((name for name in (*wanted, *others) if name in image.files), None)


def images(outputs: Iterable[Output]) -> list[Image]:
    return [output for output in outputs if isinstance(output, Image)]


def files_shown(image: Image, reference: Reference, target: Target) -> dict[str, str]:
    """The hash of each file that the reference uses, by its name in a results folder."""
    used = {*renditions(reference, target), _main(image, reference, target)}
    return {
        image_name(name, sha256): sha256 for name, sha256 in image.files.items() if name in used
    }


def serves(result: Result, reference: Reference, target: Target, *, strictly: bool) -> bool:
    """Whether a stored result holds what this reference shows; `strictly`, in the form wanted."""
    for output in result.outputs:
        if isinstance(output, Image) and output.drawable and target.formats:
            wanted = set(renditions(reference, target))
            if not (
                wanted <= output.files.keys() if strictly else _main(output, reference, target)
            ):
                return False
        elif (isinstance(output, Table) and not display.has_all_of(output, reference.display)) or (
            isinstance(output, Value) and not display.can_format(output, reference.display.spec)
        ):
            return False
    return True


def forms(entry: Entry | None) -> tuple[str, ...]:
    """The renditions in which an entry keeps its pictures, and "html" if any is interactive."""
    pictures = images(entry.result.outputs if entry else ())
    names = {name for image in pictures for name in (*image.files, *["html"] * bool(image.html))}
    return tuple(sorted(names))


def trimmed(
    entry: Entry, references: Sequence[Reference], target: Target, earlier: Iterable[str]
) -> Entry:
    """Only what these references show, and the `forms` of its pictures that were kept before."""
    had = set(earlier)

    def trim(output: Output) -> Output:
        if isinstance(output, Table):
            return display.shown_part(output, [reference.display for reference in references])
        if isinstance(output, Value):
            specs = {reference.display.spec for reference in references}
            opaque = replace(output, formatted={})
            kept = {
                s: text
                for s, text in output.formatted.items()
                if s in specs and not display.can_format(opaque, s)
            }
            return replace(output, formatted=kept, items=None)
        if isinstance(output, Image):
            names = had | {
                n
                for item in references
                for n in (*renditions(item, target), _main(output, item, target))
            }
            files = {name: output.files[name] for name in sorted(output.files) if name in names}
            html = output.html if target.interactive or "html" in had else ""
            return replace(output, files=files, names=(), html=html)
        return output

    return replace(
        entry, result=replace(entry.result, outputs=tuple(map(trim, entry.result.outputs)))
    )


def parts_of(
    result: Result, reference: Reference, target: Target, folder: Path
) -> tuple[Part, ...]:
    return tuple(_part(output, reference, target, folder) for output in result.outputs)


def _part(output: Output, reference: Reference, target: Target, folder: Path) -> Part:
    if isinstance(output, Table):
        return display.lay_out(output, reference.display)
    if isinstance(output, Value):
        text = display.format_value(output, reference.display.spec)
        if output.latex and not reference.display.spec:
            return Text(type="latex", text=f"${output.latex}$", plain=text)
        return Text(type="plain", text=text)
    if isinstance(output, Text):
        return output
    paths = {name: folder / image_name(name, sha256) for name, sha256 in output.files.items()}
    html = output.html if target.interactive else ""
    optional = html or not target.formats
    main = (
        _main(output, reference, target)
        if optional
        else required_rendition(output, reference, target)
    )
    others = {
        name: paths[name]
        for name in renditions(reference, target)[1:]
        if name in paths and name != main
    }
    if target.fallback and (name := f"{target.fallback}@{reference.display.dpi}") in others:
        others[target.fallback] = others.pop(name)
    return Picture(
        path=paths[main] if main else None,
        format=(main or "").partition("@")[0],
        width=output.width,
        height=output.height,
        others=others,
        html=html,
    )


def required_rendition(image: Image, reference: Reference, target: Target) -> str:
    if main := _main(image, reference, target):
        return main
    kinds = " or ".join(name.upper() for name in image.files)
    fact = f"is only {kinds}, which this document cannot show" if kinds else "has no image"
    remedy = image.problem or f"Have the code make a {target.formats[0].upper()} file."
    raise VtError(f"the figure of {reference.label} {fact}", "no-image", remedy)
