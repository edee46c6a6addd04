"""Small workflows to share."""

import itertools

_names = itertools.count()

SUM = "scale = 1\ntotal = scale * sum(map(int, open('numbers.txt').read().split()))\n"
PICTURE = """\
from PIL import Image
from IPython.display import display
colour = "red"
display(Image.new("RGB", (40, 30), colour))
"""


def add(project, file, *options):
    """Upload a file as a new workflow, and return its wfid."""
    return project.json("add", file, "--server", "--name", new_name(), *options)["wfid"]


def new_name():
    return f"flow-{next(_names)}"
