"""The manual. Its figures and numbers are made by the extension that it describes."""

from vt_publish import __version__

project = "vt-publish"
release = __version__

extensions = ["myst_parser", "vt_publish_sphinx"]
exclude_patterns = ["_build"]
numfig = True
myst_heading_anchors = 3

html_theme = "furo"
html_show_copyright = False
html_static_path = ["_static"]
html_css_files = ["manual.css"]

vt_high_density = True
