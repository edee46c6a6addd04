"""Set everything up and run the tests, on all cores. Other arguments go to pytest."""

import argparse
import sys

import environment

SOURCES = ("vt_publish", "server_client", "latex", "sphinx_ext", "office")


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--no-apt", action="store_true", help="install no system packages")
    options, for_pytest = parser.parse_known_args()

    if missing := environment.set_up("test", environment.TEST_PACKAGES, apt=not options.no_apt):
        environment.say("Some tests need programs that are not here. On Debian or Ubuntu:")
        environment.say(f"  {environment.apt_line(missing)}")

    # The tests start hundreds of processes, which may be set not to write bytecode themselves.
    environment.call("python", "-m", "compileall", "-qq", *SOURCES)
    # The tests of one file share the projects that they build, so they stay in one process.
    parallel = ["--numprocesses", "logical", "--dist", "loadfile"]
    return environment.call("python", "-m", "pytest", *parallel, *for_pytest)


if __name__ == "__main__":
    sys.exit(main())
