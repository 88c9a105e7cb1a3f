"""Asking hosts for a published file, and finding one that has it."""

from typing import NamedTuple
from urllib.parse import urlsplit

import requests

from avlearn.downloads.catalogue import Remote
from avlearn.errors import UserError

TIMEOUT_SECONDS = 60
AS_STORED = {"Accept-Encoding": "identity"}


class Offer(NamedTuple):
    url: str
    size: int
    version: tuple[str | None, ...]  # changes when the host's file does


def request(method: str, url: str, start: int = 0) -> requests.Response:
    headers = AS_STORED | ({"Range": f"bytes={start}-"} if start else {})
    response = requests.request(method, url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS)
    response.raise_for_status()
    # Google Drive refuses with a page whose status is 200.
    if response.headers.get("Content-Type", "").startswith("text/html"):
        raise requests.RequestException(
            f"{url} sent a web page in place of the file. It may have moved, or be over its download quota for today."
        )
    return response


def addresses(remote: Remote, mirror: str | None) -> tuple[str, ...]:
    """`mirror` takes the place of the URL's scheme and host, and no other host is then asked."""
    return (mirror.rstrip("/") + urlsplit(remote.url).path,) if mirror else remote.sources or (remote.url,)


def _described(method: str, url: str) -> Offer:
    with request(method, url) as response:
        size, etag, date = (response.headers.get(name) for name in ("Content-Length", "ETag", "Last-Modified"))
    if not int(size or 0):
        raise requests.RequestException(f"{url} does not state its size, so it is not the published file.")
    return Offer(url, int(size), (size, etag, date))


def _offer(url: str) -> Offer:
    try:
        return _described("HEAD", url)
    except (requests.ConnectionError, requests.Timeout):
        raise
    except requests.RequestException:  # some hosts describe a file only when asked for its content
        return _described("GET", url)


def first_offer(remote: Remote, mirror: str | None) -> Offer:
    """From the first of the file's hosts that answers."""
    failures = ""
    for url in addresses(remote, mirror):
        try:
            return _offer(url)
        except requests.RequestException as error:
            failures += f"  {urlsplit(url).netloc}: {error}\n"
    raise UserError(
        f"{remote.name} could not be fetched.\n{failures}"
        f"Run the same command to go on, or set `compute.mirror` to a server that has {urlsplit(remote.url).path}."
    )
