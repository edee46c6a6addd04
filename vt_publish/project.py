"""Where a project is, and the folders that we keep in it. Imports only `os`, to start fast."""

import os

SETTINGS_FILE = "vt-publish.toml"
PRIVATE_FOLDER = ".vt-publish"
RESULTS_FOLDER = "vistrails-results"
VISTRAIL_SUFFIXES = (".vt", ".vtl", ".xml")


def find_project(path: str | os.PathLike[str]) -> str:
    """The nearest folder upwards with settings, else the git root, else the file's own folder.

    A VisTrails file holds its own history, so one with no settings above it joins the project that
    we are in, if that has settings or the file's own is read-only.
    """
    path = os.path.realpath(path)
    folder = path if os.path.isdir(path) else os.path.dirname(path)
    if own := _nearest(folder, SETTINGS_FILE):
        return own
    own = _nearest(folder, ".git") or folder
    is_vistrail = path != folder and path.casefold().endswith(VISTRAIL_SUFFIXES)
    if is_vistrail and (_nearest(os.getcwd(), SETTINGS_FILE) or not os.access(own, os.W_OK)):
        return find_project(".")
    return own


def _nearest(folder: str, marker: str) -> str | None:
    while not os.path.exists(os.path.join(folder, marker)):
        if (parent := os.path.dirname(folder)) == folder:
            return None
        folder = parent
    return folder


def private_folder(project: str | os.PathLike[str], *parts: str) -> str:
    """Create a folder under `.vt-publish/`, which git is told to ignore, and return it."""
    root = os.path.join(project, PRIVATE_FOLDER)
    folder = os.path.join(root, *parts)
    os.makedirs(folder, exist_ok=True)
    ignore = os.path.join(root, ".gitignore")
    if not os.path.exists(ignore) or not os.path.getsize(ignore):  # A write may be cut short.
        with open(ignore, "w", encoding="ascii") as file:
            file.write("*\n")
    return folder


def within(path: str, folder: str) -> bool:
    """Whether a normalised path is `folder` or lies below it."""
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def relative(path: str | os.PathLike[str], folder: str | os.PathLike[str]) -> str:
    """A path as ids and records hold it: relative, with forward slashes."""
    start, tidy = os.fspath(folder) + os.sep, os.path.normpath(path)
    if os.path.isabs(tidy) and tidy.startswith(start):  # The same, ten times as fast.
        return tidy[len(start) :].replace(os.sep, "/") or "."
    try:
        return os.path.relpath(path, folder).replace(os.sep, "/")
    except ValueError:  # On another Windows drive.
        return os.fspath(path).replace(os.sep, "/")
