"""Speaking to a test's server as the original's clients do."""

import io
import re
import socket
import xmlrpc.client
from urllib.parse import urlsplit

import PIL.Image

DB = ("db.invalid", "3306", "vistrails")
DB_QUERY = "host=db.invalid&db=vistrails&port=3306"


def exchange(server, request):
    """The status, the header lines and the body that answer these exact bytes."""
    with socket.create_connection(("127.0.0.1", server.port), timeout=120) as connection:
        connection.sendall(request.encode())
        head, _, body = connection.makefile("rb").read().partition(b"\r\n\r\n")
    first, *headers = head.decode().split("\r\n")
    return int(first.split()[1]), dict(line.split(": ", 1) for line in headers), body


def probe(server, path):
    return exchange(server, f"HEAD {path} HTTP/1.0\r\n\r\n")[0]


def get(server, target):
    head = f"GET {target} HTTP/1.1\r\nHost: 127.0.0.1:{server.port}\r\nConnection: close"
    return exchange(server, f"{head}\r\n\r\n")


def linked(page):
    """The addresses that includevistrail.py would download."""
    tags = re.findall(r"<img[^>]*/>|<a[^>]*>[^<]*</a>", page)
    return [re.match(r'.*(?:src|href)="([^"]*)"', tag)[1] for tag in tags]


def saved(server, addresses):
    """The files that a client saves, by name."""
    files = {}
    for address in addresses:
        path = urlsplit(address).path
        assert address == server.url + path and probe(server, path) == 200
        files[path.rpartition("/")[2]] = get(server, path)[2]
    return files


def run_page(server, query):
    status, _, page = get(server, f"/run_vistrails.php?{DB_QUERY}&{query}")
    assert status == 200
    return page.decode()


def figures(server, query):
    page = run_page(server, query)
    assert linked(page), page
    return saved(server, linked(page))


def proxy(server, token=None):
    address = server.url.replace("//", f"//anyone:{token}@") if token else server.url
    return xmlrpc.client.ServerProxy(f"{address}/", use_builtin_types=True)


def payload(reply):
    content, flag = reply
    assert flag == 1, content
    return content


def failure(reply):
    message, flag = reply
    assert flag == 0 and isinstance(message, str)
    return message


def picture(content):
    """The size of a PNG, which must not be blank."""
    image = PIL.Image.open(io.BytesIO(content))
    darkest, lightest = image.convert("L").getextrema()
    assert image.format == "PNG" and darkest < lightest
    return image.size
