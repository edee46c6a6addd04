"""The set-up that example.py and test.py share: a virtual environment and system packages.

This runs before anything is installed, on whatever `python3` is, so it needs only the standard
library. A second run finds everything in place and installs nothing.
"""

from __future__ import annotations

import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
OLDEST_PYTHON = (3, 11)

# Debian package -> a program that must be there, or a command that must succeed. We look for these
# and not for the packages, so that a TeX or an R from elsewhere is used as it is.
EXAMPLE_PACKAGES = {
    "texlive-latex-base": "pdflatex",
    "texlive-latex-recommended": "kpsewhich booktabs.sty",
    "latexmk": "latexmk",
}
TEST_PACKAGES = {
    **EXAMPLE_PACKAGES,
    "biber": "biber",
    "texlive-bibtex-extra": "kpsewhich biblatex.sty",
    "texlive-lang-french": "kpsewhich french.ldf",
    "texlive-lang-german": "kpsewhich ngerman.ldf",
    "texlive-latex-extra": "kpsewhich wrapfig.sty",
    "texlive-fonts-recommended": "kpsewhich utmr8a.pfb",
    "texlive-luatex": "kpsewhich luaotfload.sty",
    "texlive-plain-generic": "kpsewhich ulem.sty",
    "texlive-publishers": "kpsewhich revtex4-2.cls",
    "texlive-science": "kpsewhich siunitx.sty",
    "texlive-xetex": "xelatex",
    "lmodern": "kpsewhich lmodern.sty",
    "tex-gyre": "kpsewhich tgtermes.sty",
    "poppler-utils": "pdftotext",
    "libreoffice-impress": "loimpress",
    "libreoffice-writer": "lowriter",
    "chromium": "chromium",
    "curl": "curl",
    "libegl1": "dpkg-query --status libegl1",  # These three let VTK draw without a screen.
    "libegl-mesa0": "dpkg-query --status libegl-mesa0",
    "libgl1-mesa-dri": "dpkg-query --status libgl1-mesa-dri",
    "r-cran-irkernel": "Rscript -e library(IRkernel)",
}


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def call(program: str, *arguments: str, folder: Path = ROOT) -> int:
    """Run one of the virtual environment's programs as if the environment were active."""
    path = os.pathsep.join([str(BIN), os.environ.get("PATH", "")])
    variables = {**os.environ, "VIRTUAL_ENV": str(VENV), "PATH": path}
    return subprocess.call([str(BIN / program), *arguments], cwd=folder, env=variables)


def set_up(extra: str, packages: Mapping[str, str], *, apt: bool) -> list[str]:
    """Have pip and apt work side by side. Returns the system packages that are missing still."""
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("vt-publish needs Python {}.{} or later.".format(*OLDEST_PYTHON))
    if not _venv_works():
        _make_venv(apt=apt)
    with ThreadPoolExecutor() as pool:
        pip = pool.submit(install_python_packages, extra)
        missing = install_system_packages(packages, apt=apt)
        pip.result()
    return missing


def install_python_packages(extra: str) -> None:
    """Make .venv hold this checkout, editable, with the dependencies of `extra`."""
    stamp = VENV / f"installed-{extra}"
    wanted = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return
    say(f"Installing vt-publish[{extra}] in {VENV}")
    options = ["--quiet", "--disable-pip-version-check", "--editable"]
    if call("python", "-m", "pip", "install", *options, f".[{extra}]"):
        sys.exit("pip failed, for the reason above. Run this command again to go on from here.")
    stamp.write_text(wanted)


def install_system_packages(packages: Mapping[str, str], *, apt: bool) -> list[str]:
    """Install what is missing, if we may, and return what is missing still."""
    missing = [name for name, sign in packages.items() if not _present(sign)]
    if missing and apt:
        _apt_install(missing)
    return [name for name in missing if not _present(packages[name])]


def apt_line(packages: list[str]) -> str:
    return f"sudo apt-get install --no-install-recommends {' '.join(packages)}"


def _venv_works() -> bool:
    return _succeeds(str(BIN / "python"), "-c", "import pip.__main__")


def _make_venv(*, apt: bool) -> None:
    if not importlib.util.find_spec("ensurepip"):  # Debian ships it apart from Python.
        package = "python{}.{}-venv".format(*sys.version_info)
        if not (apt and _apt_install([package])):
            sys.exit(f"This Python cannot make virtual environments. Run: {apt_line([package])}")
    say(f"Making a virtual environment in {VENV}")
    if not _succeeds(str(BIN / "python"), "-c", ""):
        for link in BIN.glob("python*"):  # To a Python that is gone: venv would leave them.
            link.unlink()
        for stamp in VENV.glob("installed-*"):
            stamp.unlink()
        subprocess.call([sys.executable, "-m", "venv", "--without-pip", str(VENV)])
    if not _succeeds(str(BIN / "python"), "-m", "ensurepip"):
        sys.exit(f"That failed. Check that {ROOT} is writable, and remove {VENV} if it exists.")


def _present(sign: str) -> bool:
    return _succeeds(*sign.split()) if " " in sign else bool(shutil.which(sign))


def _apt_install(packages: list[str]) -> bool:
    if not shutil.which("apt-get") or (root := _as_root()) is None:
        return False
    say(f"Installing with apt: {' '.join(packages)}")
    apt = [*root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    subprocess.call([*apt, "update"])  # One broken source of the user's need not stop us.
    install = ["install", "--yes", "--no-remove", "--no-install-recommends"]
    return subprocess.call([*apt, *install, *packages], stdout=subprocess.DEVNULL) == 0


def _as_root() -> list[str] | None:
    """The words that run a command as root, or None if this user may not."""
    if os.geteuid() == 0:
        return []
    if _succeeds("sudo", "--non-interactive", "true"):
        return ["sudo"]
    groups = subprocess.run(["id", "-Gn"], capture_output=True, text=True).stdout.split()
    if sys.stdin.isatty() and {"sudo", "admin"} & set(groups):
        say("Some system packages are missing. To go on without them, run again with --no-apt.")
        return ["sudo"] if _succeeds("sudo", "--validate") else None
    return None


def _succeeds(*command: str) -> bool:
    try:
        return subprocess.run(command, capture_output=True).returncode == 0
    except OSError:
        return False
