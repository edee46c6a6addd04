"""Where a project is, and the folders that we keep in it. Imports only `os`, to start fast."""

import os

SETTINGS_FILE = "vt-publish.toml"
PRIVATE_FOLDER = ".vt-publish"
RESULTS_FOLDER = "vistrails-results"


def find_project(path: str | os.PathLike[str]) -> str:
    """The nearest folder upwards with settings, else the git root, else the file's own folder."""
    path = os.path.realpath(path)
    folders = [path if os.path.isdir(path) else os.path.dirname(path)]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    for marker in (SETTINGS_FILE, ".git"):
        for folder in folders:
            if os.path.exists(os.path.join(folder, marker)):
                return folder
    return folders[0]


def private_folder(project: str | os.PathLike[str], *parts: str) -> str:
    """Create a folder under `.vt-publish/`, which git is told to ignore, and return it."""
    root = os.path.join(project, PRIVATE_FOLDER)
    folder = os.path.join(root, *parts)
    os.makedirs(folder, exist_ok=True)
    ignore = os.path.join(root, ".gitignore")
    if not os.path.exists(ignore):
        with open(ignore, "w", encoding="ascii") as file:
            file.write("*\n")
    return folder


def within(path: str, folder: str) -> bool:
    """Whether a normalised path is `folder` or lies below it."""
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def relative(path: str | os.PathLike[str], folder: str | os.PathLike[str]) -> str:
    """A path as ids and records hold it: relative, with forward slashes."""
    try:
        return os.path.relpath(path, folder).replace(os.sep, "/")
    except ValueError:  # On another Windows drive.
        return os.fspath(path).replace(os.sep, "/")
