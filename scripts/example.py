"""Set everything up, build the example's four documents, and print where they are.

A build changes Word and PowerPoint files in place, so it works on a copy in _build/example.
"""

import argparse
import os
import shutil
import sys

import environment

SOURCE = environment.ROOT / "examples" / "coast"
COPY = environment.ROOT / "_build" / "example"
DOCUMENTS = {  # What to build -> what to open.
    "paper.tex": "paper.pdf",
    "site": "site/_build/html/index.html",
    "report.docx": "report.docx",
    "talk.pptx": "talk.pptx",
}
TEX_ELSEWHERE = {
    "darwin": "brew install --cask mactex-no-gui",
    "win32": "winget install MiKTeX.MiKTeX StrawberryPerl.StrawberryPerl",
}


def copy_if_newer(source, target):
    """Leave alone what an earlier build, or the user, has changed in the copy."""
    if not os.path.exists(target) or os.path.getmtime(source) > os.path.getmtime(target):
        shutil.copyfile(source, target)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-apt", action="store_true", help="install no system packages")
    apt = not parser.parse_args().no_apt

    missing = environment.set_up("example", environment.EXAMPLE_PACKAGES, apt=apt)
    documents = [name for name in DOCUMENTS if not (missing and name.endswith(".tex"))]

    built = shutil.ignore_patterns(".vt-publish", "_build")
    shutil.copytree(SOURCE, COPY, ignore=built, copy_function=copy_if_newer, dirs_exist_ok=True)
    if status := environment.call("vt-publish", "build", *documents, folder=COPY):
        return status

    print("\nThe documents are ready:")
    for name in documents:
        print(f"  {COPY / DOCUMENTS[name]}")
    print(f"\nChange sea_level in {COPY / 'coast.py'} and run this again to see them follow.")
    if missing:
        print("\nThe paper was left out, because it needs TeX. To install that:")
        print(f"  {TEX_ELSEWHERE.get(sys.platform) or environment.apt_line(missing)}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
