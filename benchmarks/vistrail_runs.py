"""Running a vistrail of basic modules: what its kernel imports, and what each module costs."""

import json
import statistics
import sys
import urllib.parse

from harness import Verdicts, option_parser, require, scratch_project

HEAVY = ("vtk", "vtkmodules", "sklearn", "matplotlib")
SOURCE = f"""
import sys
print n / 2, len([name for name in sys.modules if name.split('.')[0] in {HEAVY}])
"""
BASIC = "org.vistrails.vistrails.basic"


def chain(length):
    """An aliased number that passes through `length` modules, and then to a script."""
    first = '<function id="1" name="value" pos="0"><parameter id="1" pos="0" type="Integer" val="0" alias="n"/></function>'  # noqa: E501
    script = (
        f'<function id="2" name="source" pos="0"><parameter id="2" pos="0" type="String" val="{urllib.parse.quote(SOURCE)}"/></function>'  # noqa: E501
        '<portSpec id="1" name="n" type="input" sortKey="0"><portSpecItem id="1" pos="0" module="Integer"/></portSpec>'  # noqa: E501
    )
    parts = []
    for number in range(length + 1):
        name, port, inside = ("Integer", "value", "" if number else first)
        if number == length:
            name, port, inside = ("PythonSource", "n", script)
        module = f'<module id="{number}" name="{name}" package="{BASIC}">{inside}</module>'
        parts.append(f'<add what="module" objectId="{number}">{module}</add>')
        if number:
            ends = (
                f'<port id="{2 * number}" type="source" moduleId="{number - 1}" name="value"/>'
                f'<port id="{2 * number + 1}" '
                f'type="destination" moduleId="{number}" name="{port}"/>'
            )
            connection = f'<connection id="{number}">{ends}</connection>'
            parts.append(f'<add what="connection" objectId="{number}">{connection}</add>')
    return (
        f'<vistrail version="1.0.4"><action id="1" prevId="0">{"".join(parts)}</action></vistrail>'
    )


def main():
    options = option_parser(__doc__, repeats=5).parse_args()
    lengths, verdicts, imported = (2, 20) if options.small else (10, 100, 1000), Verdicts(), 0
    with scratch_project() as project:
        for length in lengths:
            project.write("chain.xml", chain(length))
            times = []
            for number in range(1 if options.small else options.repeats):
                times.append(project.vt("run", "chain.xml", "--param", f"n={number}", "--json"))
                printed = json.JSONDecoder().raw_decode(project.output)[0]["stdout"]
                half, heavy = map(int, printed.split())
                require(half == number // 2, f"the script printed {printed}")
                imported = max(imported, heavy)
            print(f"Running {length} modules anew takes {statistics.median(times):.2f} s.")
    verdicts.at_most("unused libraries' modules imported", imported, 0, "")
    return verdicts.status


if __name__ == "__main__":
    sys.exit(main())
