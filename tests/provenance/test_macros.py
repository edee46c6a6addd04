"""What `verify` can tell of a number that reaches the page through a macro."""

import pytest

from vt_publish.tracing import macros


@pytest.mark.parametrize(
    ("macro", "text", "exactly", "rounded"),
    [
        ("4.2077", "is 4.2077 m", True, True),
        ("4.2077", "is 4,2077 m", True, True),
        ("4.2077", "is 4.21 m", False, True),
        ("4.2077", "is 4.2087 m or 14.2077", False, False),
        ("6.00", "is 6.10, page 10", False, False),
        ("6.00", "on page 6", False, True),
        ("-4.2", "is 4.2", False, False),
        ("1234567.891", "1 234 567.891", True, True),
        ("1234567.891", "1 200 000", False, True),
        ("1.5e-07", "1.5 × 10-7", True, True),
        ("1.5e-07", "1.5 × 10-6 or 0", False, False),
        (r"25.6\% ", "25.6 %", True, True),
    ],
)
def test_a_number_is_found_as_siunitx_sets_it(macro, text, exactly, rounded):
    assert macros.occurs(macro, text, rounded=False) == exactly
    assert macros.occurs(macro, text, rounded=True) == rounded


@pytest.mark.parametrize(
    ("source", "use"),
    [
        (r"It is \qty{\mean}{\metre}.", "printed"),
        (r"\input{part}", "printed"),
        (r"\num[round-mode=places]{\mean}", "rounded"),
        (r"\num[round-mode=places]{\other} \mean", "printed"),
        (r"\meaning % \mean", ""),
        (r"\fpeval{2 * \mean}", ""),
        (r"\newcommand\twice{\mean\mean}", ""),
        (r"\end{document}\mean", ""),
    ],
)
def test_only_a_macro_that_the_source_prints_must_be_in_the_text(tmp_path, source, use):
    (tmp_path / "part.tex").write_text(r"\mean\input{paper}")
    (paper := tmp_path / "paper.tex").write_text(r"\vtset\mean{x} " + source)

    assert macros.use_of("mean", [paper], tmp_path.resolve()) == use
