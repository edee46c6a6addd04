"""LaTeX that stands in for a character where the font lacks it."""

from __future__ import annotations


def _commands(template: str, table: str) -> dict[str, str]:
    return {entry[0]: template.replace("NAME", entry[1:]) for entry in table.split()}


SUBSTITUTES = {
    **_commands(
        r"\NAME{}",
        "ßss æae ÆAE œoe ŒOE øo ØO łl ŁL ıi §S ¶P £pounds €texteuro °textdegree µtextmu ±textpm "
        "×texttimes ÷textdiv ²texttwosuperior ³textthreesuperior ¹textonesuperior ½textonehalf "
        "·textperiodcentered –textendash —textemdash ‘textquoteleft ’textquoteright …dots "
        "“textquotedblleft ”textquotedblright ‰textperthousand •textbullet",
    ),
    **_commands(
        r"{\fontencoding{T1}\selectfont\NAME}",
        "þth ÞTH ðdh ÐDH đdj ĐDJ ŋng ŊNG «guillemotleft »guillemotright ‹guilsinglleft "
        "›guilsinglright „quotedblbase ‚quotesinglbase ąk{a} Ąk{A} ęk{e} Ęk{E} įk{i} ųk{u}",
    ),
    **_commands(
        r"\ensuremath{\NAME}",
        "αalpha βbeta γgamma δdelta εvarepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi "
        "πpi ρrho σsigma ςvarsigma τtau υupsilon φvarphi ϕphi χchi ψpsi ωomega ΓGamma ΔDelta "
        "ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΦPhi ΨPsi ΩOmega ≤leq ≥geq ≠neq ≈approx ∼sim ≡equiv ∝propto "
        "∞infty ∂partial ∇nabla √surd ∑Sigma ∈in ⋅cdot →rightarrow ←leftarrow ↑uparrow ↓downarrow "
        "☉odot ⊙odot ℓell",
    ),
    **{chr(0x2080 + digit): rf"\textsubscript{{{digit}}}" for digit in range(10)},
    **{c: rf"\textsuperscript{{{d}}}" for c, d in zip("⁰⁴⁵⁶⁷⁸⁹⁺⁻", "0456789+-", strict=True)},
    **dict.fromkeys("─━═", "-"),
    **dict.fromkeys("│┃║┆", r"\textbar{}"),
    **dict.fromkeys("┌┐└┘├┤┬┴┼╞╡╪╭╮╰╯", "+"),
    "\u2212": r"\ensuremath{-}",
}
