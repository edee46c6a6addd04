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

ENGINES = ("pdflatex", "xelatex", "lualatex")
RC_FILES = (".latexmkrc", "latexmkrc")  # The first that is there counts.
DRIVEN = "VT_PUBLISH_DRIVING_TEX"  # Tells our latexmk rule not to start a build within a build.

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
    magic = re.search(r"^%+ *! *TeX +(?:TS-)?program *= *(\w+?)(?:mk)?\b", text, re.I | re.M)
    if asked and asked.casefold() not in ENGINES:
        raise VtError(f'there is no engine "{asked}"', "bad-option", suggest(asked, ENGINES))
    for name in (asked, magic and magic[1], habits.engine):
        if name and name.casefold() in ENGINES:
            return name.casefold()
    preamble = re.sub(r"%.*", "", text).partition("\\begin{document}")[0]
    packages = ",".join(re.findall(r"^\\usepackage(?:\[[^]]*\])?\{([^}]*)\}", preamble, re.M))
    if re.search(r"\blua(code|texja|colou?r|-)", packages):
        return "lualatex"
    needs_fonts = re.search(r"\b(fontspec|unicode-math|polyglossia|xeCJK)\b", packages)
    return (
        "xelatex"
        if needs_fonts and not re.search(r"\\if(?i:pdf|xe|lua|tu)", preamble)
        else "pdflatex"
    )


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
