"""Keep pdfLaTeX from stopping at a character that code has printed, such as the μ of "μs"."""

from __future__ import annotations

from sphinx.application import Sphinx

from vt_publish.glyphs import SUBSTITUTES


def declare(app: Sphinx, text: str) -> None:
    """Those that neither Sphinx nor the author has defined print as a stand-in, or as their code.

    The other engines take any character.
    """
    if app.config.latex_engine != "pdflatex":
        return
    context = vars(app.builder)["context"]
    for char in sorted(char for char in {*text, *text.upper()} if char >= "\xa0"):  # For headers.
        code = f"{ord(char):04X}"
        unknown = f"{{[U+{code}]}}" if char.isprintable() else r"\space" * char.isspace()
        stand_in = SUBSTITUTES.get(char) or SUBSTITUTES.get(char.lower(), unknown)
        line = rf"\ifcsname u8:\detokenize{{{char}}}\endcsname\else"
        line += rf"\DeclareUnicodeCharacter{{{code}}}{{{stand_in}{{}}}}\fi"
        if line not in context["preamble"]:
            context["preamble"] += f"\n{line}\n"
