"""A realistic paper: figures, subfigures, tables, numbers, cells, chapters and a bibliography."""

PLOTS = """\
import matplotlib.pyplot as plt
import pandas as pd

data = pd.read_csv("tides.csv")
plt.figure("line", figsize=(4, 2.2)).gca().plot(data.hour, data.height)
plt.title("Linechart")
plt.figure("bars", figsize=(4, 2.2)).gca().bar(data.hour, data.height)
plt.title("Barchart")
summary = pd.DataFrame({"site_id": ["A&B", "#2"], "drift (%)": [-0.5, 1.25]})
"""
BIBLIOGRAPHY = """\
@book{pugh, author={Pugh, David}, title={Tides, Surges and Mean Sea-Level}, year=1987,
  publisher={Wiley}, address={Chichester}}
@book{lamb, author={Lamb, Horace}, title={Hydrodynamics}, year=1932, publisher={Cambridge}}
"""
METHODS = r"""\section{Methods}
% PRIVATE remark for a co-author
Following~\cite{pugh}, the mean is \vtvalue[filename=stats.py]{mean:.2f}~m.% PRIVATE aside
\footnote{Of \vtvalue{len(data)} readings.}
  \begin{vtcell}
    peak = data.height.max()  # UNSHOWN code
    print(f"peak_m = {peak}")
  \end{vtcell}
\vtset\peak{peak:.1f}
The peak is \qty{\peak}{\metre}, so $h_{\max} = \vtvalue{peak:.3f}$.
"""
RESULTS = r"""\section{Results for \vtvalue{len(data)} hours}
\begin{figure}
  \centering
  \begin{subfigure}{0.48\linewidth}
    \vistrail[filename=plots.py, output=line]{width=\linewidth}
    \caption{Heights}
  \end{subfigure}
  \begin{subfigure}{0.48\linewidth}
    \begin{vtfigure}[width=\linewidth]
      data.plot(x="hour", figsize=(4, 2.2), title="Inlinechart")
    \end{vtfigure}
    \caption{Again}
  \end{subfigure}
  \caption{Tides, with a peak of \vtvalue{peak:.2f}~m.}\label{fig:tides}
\end{figure}
\begin{table}
  \centering
  \caption{Drift.}
  \vistrail[filename=plots.py, output=summary]{}
\end{table}
See Figure~\ref{fig:tides}.

\noindent\vistrail[filename=plots.py, output=bars]{}
"""
SLIDES = r"""\documentclass{beamer}
\usepackage{vistrails,siunitx}
\begin{vtcell}
import pandas as pd
data = pd.read_csv("tides.csv")
\end{vtcell}
\begin{document}
\begin{frame}{The mean is \vtvalue[filename=stats.py]{mean:.2f}}
  \vistrail[filename=plots.py, output=line]{width=0.5\linewidth}
  \vistrail[filename=plots.py, output=summary]{}
\end{frame}
\begin{frame}[fragile]{Counting}
  Before: \vtvalue{len(data)}. \pause
  \begin{vtcell}[show=both]
    data = pd.concat([data, data])  # twice
    print("rows:", len(data))
  \end{vtcell}
  \pause
  \begin{vtfigure}[width=0.4\linewidth]
    data.plot(x="hour", figsize=(4, 2.2), title="Inlinechart")
  \end{vtfigure}
\end{frame}
\begin{frame}After: \vtvalue{len(data)}.\end{frame}
\end{document}
"""
# Each class, with its options, bibliography style and title.
CLASSES = {
    "article": ("", "plain", r"\title{Tides}\author{A. Author}\maketitle"),
    "revtex4-2": ("aps,reprint", "apsrev4-2", r"\title{Tides}\author{A. Author}\maketitle"),
    "IEEEtran": ("journal", "IEEEtran", r"\title{Tides}\author{A. Author}\maketitle"),
    "elsarticle": ("", "elsarticle-num", r"\begin{frontmatter}\title{Tides}\end{frontmatter}"),
    "llncs": ("", "splncs04", r"\title{Tides}\author{A. Author}\institute{Oban}\maketitle"),
    "aastex631": ("twocolumn", "aasjournal", r"\title{Tides}"),
    "mnras": (
        "usenatbib",
        "mnras",
        r"\title{Tides}\author{A. Author}\maketitle",
    ),  # It uses \uppercase.
    "amsart": ("", "amsplain", r"\title{Tides}\author{A. Author}\maketitle"),
}
# What every edition of the paper must show.
SHOWN = ("mean is 2.50 m", "Of 3 readings", "peak_m = 4.5", "peak is 4.5 m", "= 4.500", "Linechart")
SHOWN += ("Inlinechart", "Barchart", "peak of 4.50 m", "A&B −0.5", "drift (%)", "Pugh")


def paper(name="article", before="", after=""):
    options, style, title = CLASSES[name]
    packages = r"\usepackage{siunitx,subcaption}"
    if name == "aastex631":  # It clashes with subcaption, and has a \tablenum of its own.
        packages = r"\let\tablenum\relax\usepackage{siunitx}"
        packages += r"\newenvironment{subfigure}{\minipage}{\endminipage}"
    return rf"""\documentclass[{options}]{{{name}}}
{before}
\usepackage{{vistrails}}
{packages}
{after}
\begin{{vtcell}}
import pandas as pd
data = pd.read_csv("tides.csv")
\end{{vtcell}}
\begin{{document}}
{title}
\input{{chapters/méthodes un}}
\input{{chapters/results}}
\bibliographystyle{{{style}}}
\bibliography{{refs}}
\end{{document}}
"""


def write(desk):
    desk.write("plots.py", PLOTS)
    desk.write("refs.bib", BIBLIOGRAPHY)
    desk.write("chapters/méthodes un.tex", METHODS)
    desk.write("chapters/results.tex", RESULTS)
    desk.write("paper.tex", paper())


def lacking(text):
    return [piece for piece in SHOWN if piece not in text] + ["??"] * ("??" in text)
