"""Which TeX engine a document is for, and what its latexmkrc says of how to run it."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path

from vt_publish.errors import Location, VtError, suggest
from vt_publish_latex.logs import read_log

ENGINES = ("pdflatex", "xelatex", "lualatex")
RC_FILES = (".latexmkrc", "latexmkrc")  # The first that is there counts.
DRIVEN = "VT_PUBLISH_DRIVING_TEX"  # Tells our latexmk rule not to start a build within a build.

_LOADING = re.compile(
    r"\\(input|documentclass|LoadClass|usepackage|RequirePackage)\s*(?:\[[^]]*\])?\s*\{([^{}]*)\}"
)
_NEED_FONTS = {"fontspec", "unicode-math", "polyglossia", "xeCJK", "mathspec", "xltxtra"}
_MOST_READ = 50
_PDF_MODES = {"4": "lualatex", "5": "xelatex"}
_PROBE = (
    "use JSON::PP; print qq(\\n), encode_json({mode => qq($pdf_mode), pdflatex => $pdflatex,"
    " xelatex => $xelatex, lualatex => $lualatex, aux => $aux_dir, out => $out_dir,"
    " paths => {map {$_ => $ENV{$_}} grep {/(INPUTS|FONTS)$/} keys %ENV}}), qq(\\n); exit 0"
)
_RULES = (
    "sub vt_glossary { my ($name, $folder) = fileparse($_[0]);"
    " system('makeglossaries', '-d', $folder, $name) }"
    "sub vt_symbols { system(qw(makeindex -s nomencl.ist -o), qq($_[0].nls), qq($_[0].nlo)) }"
    "sub vt_rule { my ($read, $made) = @_;"
    " add_cus_dep(@_) unless grep { /^$read $made / } @cus_dep_list }"
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Habits:
    """What the author's latexmkrc sets."""

    engine: str = ""
    shell_escape: bool = False
    synctex: bool = False
    aux: str = ""  # Folders, relative to the document.
    out: str = ""
    paths: dict[str, str] = field(default_factory=dict)  # TEXINPUTS and its like.


def program(name: str, document: Path) -> str:
    if found := shutil.which(name):
        return found
    remedy = "Install TeX Live or MiKTeX. `vt-publish doctor` checks the set-up."
    raise VtError(f"{name} is not installed", "no-tex", remedy, Location(str(document)))


def choose_engine(document: Path, asked: str | None, habits: Habits) -> str:
    """The option, else a `% !TeX program` line, else latexmkrc, else what the packages need."""
    text = document.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text[:100]:  # As in UTF-16.
        raise VtError(
            "the file is not UTF-8", "encoding", "Save it as UTF-8.", Location(str(document))
        )
    magic = re.search(r"^%+ *! *TeX +(?:TS-)?program *= *(\w+?)(?:mk)?\b", text, re.I | re.M)
    if asked and asked.casefold() not in ENGINES:
        raise VtError(f'there is no engine "{asked}"', "bad-option", suggest(asked, ENGINES))
    for name in (asked, magic and magic[1], habits.engine):
        if name and name.casefold() in ENGINES:
            return name.casefold()
    preamble, loaded = _preamble(text, document.parent, {document})
    if re.search(r"\\if(?i:pdf|xe|lua|tu)|\\sys_if_engine", preamble):
        return "pdflatex"  # It is written for several.
    if "\\directlua" in preamble or any(re.match(r"lua(code|texja|colou?r|-)", x) for x in loaded):
        return "lualatex"
    return "xelatex" if loaded & _NEED_FONTS else "pdflatex"


def _preamble(text: str, folder: Path, read: set[Path]) -> tuple[str, set[str]]:
    """Its text with that of the author's own classes and packages, and the names that it loads."""
    text = re.sub(r"(?<!\\)%.*", "", text).partition("\\begin{document}")[0]
    loaded = set()
    for command, names in _LOADING.findall(text):
        for name in map(str.strip, names.split(",")):
            loaded.add(name)
            suffix = ".tex" if command == "input" else ".cls" if "lass" in command else ".sty"
            path = folder / f"{name.removesuffix(suffix)}{suffix}"
            if path not in read and len(read) < _MOST_READ and os.path.isfile(path):
                read.add(path)
                more, further = _preamble(read_log(path), folder, read)
                text, loaded = f"{text}\n{more}", loaded | further
    return text, loaded


def rules(glossaries: dict[str, str]) -> str:
    """Perl that has latexmk make these, and nomencl's list, unless latexmkrc says how."""
    made = [(*suffixes, "vt_glossary") for suffixes in glossaries.items()]
    made.append(("nlo", "nls", "vt_symbols"))
    return _RULES + "".join(f"vt_rule(qw({read} {written} 0 {by}));" for read, written, by in made)


def read_habits(document: Path) -> Habits:
    """Ask latexmk, since its settings are a Perl program.

    Only the file beside the paper counts: Debian's own would choose LuaLaTeX for everyone.
    """
    rc = next((name for name in RC_FILES if (document.parent / name).exists()), None)
    if rc is None or not (latexmk := shutil.which("latexmk")):
        return Habits()
    done = subprocess.run(
        [latexmk, "-norc", "-r", rc, "-e", _PROBE],
        cwd=document.parent,
        env={**os.environ, DRIVEN: "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    found = re.search(r"^\{.*\}$", done.stdout, re.MULTILINE)
    if done.returncode or not found:
        remedy = "Correct it; `latexmk` alone shows the same."
        place = Location(str(document))
        raise VtError("latexmk cannot read latexmkrc", "tex", remedy, place, done.stderr.strip())
    # Perl held bytes, and wrote each as a character.
    told = json.loads(found[0].encode("latin-1", "replace").decode("utf-8", "replace"))
    engine = _PDF_MODES.get(told["mode"], "pdflatex")
    words = shlex.split(told[engine], posix=False) or [engine]
    habits = Habits(
        shell_escape=any(word.lstrip("-") in ("shell-escape", "enable-write18") for word in words),
        synctex=any(word.lstrip("-").startswith("synctex") for word in words),
        aux=told["aux"] or told["out"] or "",
        out=told["out"] or "",
        paths={key: path for key, path in told["paths"].items() if path != os.environ.get(key)},
    )
    named = Path(words[0]).stem if Path(words[0]).stem in ENGINES else engine
    return replace(habits, engine="" if named == "pdflatex" else named)
