"""A paper for the original packages, built by vt-publish against a shared server."""

import socket

import pytest

from latex.conftest import desk_in
from latex.helpers import article


def test_an_old_paper_uses_the_configured_server_and_never_its_own_addresses(server, ids, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other, desk_in(tmp_path) as desk:
        port = other.getsockname()[1]
        preamble = rf"""
            \usepackage{{crowdlabs}}
            \renewcommand{{\vistrailspath}}{{http://127.0.0.1:{port}/run_vistrails.php}}
            \renewcommand{{\vistrailsdownload}}{{http://127.0.0.1:{port}/download.php}}
            \renewcommand{{\urlcrowdlabs}}{{http://127.0.0.1:{port}}}
        """
        body = rf"""
            \vistrail[host=127.0.0.1, port={port}, db=vistrails, vtid={ids.bars}, version=44,
                      pdf, execute, showspreadsheetonly, getvtl]{{width=4cm}}
            \vistrail[host=127.0.0.1, vtid={ids.head}, tag=bone, showworkflow]{{width=4cm}}
            \crowdlabs[wfid={ids.notebook}]{{width=4cm}}
            \crowdlabs[vtid={ids.head}, pdf]{{width=4cm}}
        """
        desk.write("paper.tex", article(body, preamble))
        desk.env["VT_PUBLISH_TOKEN"] = server.token

        assert "set server =" in desk.build(expect=1).stderr
        server.serve(desk).build()

        for words in ("5.5", "vtkContourFilter", "From a cell", "volume rendering"):
            assert words in desk.text()
        assert [link.startswith(f"{server.url}/workflows/") for link in desk.links()] == [True] * 4
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()
