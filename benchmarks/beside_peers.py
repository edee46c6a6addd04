"""Time vt-publish beside its peers in one run, and compare the ratios with our targets.

Each tool builds the same report of 24 figures: cold, with no change, after a prose edit and after
an edit of one figure. The workload, the peers and the checks that a build is right come from
peers.py, which is kept outside this repository. Each target is shown beside its floors.
"""

import dataclasses
import functools
import importlib.util
import json
import statistics
import sys
import tempfile
from pathlib import Path

from harness import Verdicts, option_parser, use_this_python

PEERS_FILE = Path(__file__).resolve().parents[2] / "shared" / "peers.py"

OFFICE_TARGETS = {"cold": 2, "unchanged": 10, "prose": 4, "figure": 10}
TIMES_FASTER = {  # Than the best peer in each scenario.
    "latex": {"cold": 1.25, "unchanged": 1, "prose": 1.5, "figure": 5},
    "sphinx": {"cold": 2, "figure": 3},
    "word": OFFICE_TARGETS,
    "powerpoint": OFFICE_TARGETS,
}
SHORTLIST = {  # For --quick: the strongest set-ups. A full run names the best in each row.
    "pythontex-vector",
    "pythontex-latexmk-vector",
    "plot-directive",
    "plot-directive-j2",
    "floor-sphinx",
    "floor-pdflatex-vector",
    "quarto-docx-daemon",
    "quarto-pptx-daemon",
}


def load_peers(path):
    if not path.is_file():
        sys.exit(f"There is no {path}. Name the file with --peers-file.")
    sys.dont_write_bytecode = True  # Its folder is not ours.
    spec = importlib.util.spec_from_file_location("peers", path)
    module = sys.modules["peers"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def kind_of(peer, peers):
    if isinstance(peer, peers.Quarto):
        return {"pdf": "latex", "docx": "word", "pptx": "powerpoint"}[peer.to]
    if isinstance(peer, peers.Sphinx):
        return "sphinx"
    return "latex" if isinstance(peer, peers.Latex) else None


def medians(row):
    """Scenario -> seconds, without the notes of a peer that failed or was skipped."""
    lists = {key: samples for key, samples in row.items() if isinstance(samples, list)}
    return {key: statistics.median(samples) for key, samples in lists.items() if samples}


def time_in_turns(peers, bench, tools, scripts):
    """One sample of each in every round, so that a slow minute slows them all alike."""
    rows = {}
    for number in range(bench.repeats):
        once = dataclasses.replace(bench, repeats=1, warm_up=bench.warm_up and number == 0)
        found = peers.run_suite(once, "timing", tools)
        found |= peers.run_suite(dataclasses.replace(once, scenarios=["cold"]), "timing", scripts)
        for name, row in found.items():
            kept = rows.setdefault(name, {})
            for key, new in row.items():
                kept[key] = kept.get(key, []) + new if isinstance(new, list) else new
    return rows


def judge(verdicts, kind, ours, rivals, floors_of):
    for scenario, target in TIMES_FASTER[kind].items():
        if times := [(row[scenario], name) for name, row in rivals.items() if row]:
            best, name = min(times)
            basis = f"{best / ours[scenario]:.2f} times as fast as {name}; target {target}"
            for floor, seconds in floors_of(scenario).items():
                room = best / target - seconds
                place = f"{abs(room):.2f} s {'over' if room < 0 else 'under'} the limit"
                basis += f"\n{'':8}floor, {floor}: {seconds:.2f} s, {place}"
            verdicts.at_most(f"{kind}, {scenario}", ours[scenario], best / target, "s", basis)


def judge_beside_sphinx(verdicts, ours, alone):
    for scenario in ("unchanged", "prose"):
        basis = f"{ours[scenario] / alone[scenario] - 1:+.0%} on Sphinx alone; target +10%"
        verdicts.at_most(f"sphinx, {scenario}", ours[scenario], alone[scenario] * 1.1, "s", basis)
    basis = "a prose edit in Sphinx alone + 0.4 s"
    verdicts.at_most("sphinx, figure", ours["figure"], alone["prose"] + 0.4, "s", basis)


def main():
    parser = option_parser(__doc__, repeats=3)
    add = parser.add_argument
    add("--kinds", nargs="+", choices=TIMES_FASTER, default=list(TIMES_FASTER))
    add("--quick", action="store_true", help="only the strongest peers of each kind")
    add("--alone", action="store_true", help="no peers, for tuning")
    add("--suite", choices=["timing", "staleness", "faults"], default="timing")
    add("--peers-file", type=Path, default=PEERS_FILE, help="default: ../shared/peers.py")
    add("--work", type=Path, help="keeps projects, logs and results.json (default: a new folder)")
    options = parser.parse_args()

    peers = load_peers(options.peers_file)
    import contenders
    import floors

    peers.Project = contenders.Project
    if options.small:
        peers.FULL = peers.SMALL
    work = (options.work or Path(tempfile.mkdtemp(prefix="vt-bench-"))).resolve()
    use_this_python(work / "state")
    peers.configure_environment(work)
    peers.adopt_orphans()
    bench = peers.Bench(work, options.repeats, peers.SCENARIOS, 60, not options.small)

    chosen = [peer for peer in peers.PEERS if peer.name in SHORTLIST or not options.quick]
    others = {
        kind: [peer for peer in chosen if kind_of(peer, peers) == kind and not options.alone]
        for kind in options.kinds
    }
    order = [peer for kind in others for peer in [contenders.OURS[kind], *others[kind]]]
    if options.suite == "timing":
        scripts = [] if options.alone else floors.scripts(options.kinds)
        rows = time_in_turns(peers, bench, order, scripts)
    else:
        rows = peers.run_suite(bench, options.suite, order)
    print(peers.table(options.suite, rows), end="\n\n")
    results = {"versions": peers.versions(), options.suite: rows}
    (work / "results.json").write_text(json.dumps(results, indent=1))

    verdicts = Verdicts()
    times = {name: medians(row) for name, row in rows.items()}
    for kind, group in others.items():
        if ours := times[contenders.OURS[kind].name]:
            judge(
                verdicts,
                kind,
                ours,
                {peer.name: times[peer.name] for peer in group if peer.executes},
                functools.partial(floors.floors, kind, times=times),
            )
            if kind == "sphinx" and times.get(floors.SPHINX_ALONE):
                judge_beside_sphinx(verdicts, ours, times[floors.SPHINX_ALONE])
    print(f"\nProjects, logs and results.json are in {work}")
    return verdicts.status or int(any({"error", "skipped"} & row.keys() for row in rows.values()))


if __name__ == "__main__":
    sys.exit(main())
