"""`python -m vt_publish` is the `vt-publish` command."""

import sys

from vt_publish.cli import main

sys.exit(main())
