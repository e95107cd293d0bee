"""The marking page's server, and a client that fills in its forms as a browser does."""

import asyncio
import html
import re
import ssl
import subprocess
import sys
from concurrent.futures import Future
from contextlib import contextmanager
from threading import Thread

import httpx

from ordersupport_classroom.marking_page.server import serve
from ordersupport_classroom.marking_page.session import MarkingSession
from ordersupport_classroom.marks.folder import RECORD
from ordersupport_classroom.marks.record import Record


@contextmanager
def marking_command(out, *options):
    """`ordersupport mark` in a process of its own. Gives that, and the address that it printed."""
    command = [sys.executable, "-m", "ordersupport", "mark", str(out), "--no-browser", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, next(line.strip() for line in process.stdout if line.startswith("http"))
        finally:
            process.kill()


@contextmanager
def serving(out):
    """The same server on a thread, which starts at once. Gives its address."""
    session, started = MarkingSession(out), Future()

    async def run():
        async with serve(session, 0) as address:
            started.set_result((address, asyncio.get_running_loop(), stop := asyncio.Event()))
            await stop.wait()

    thread = Thread(target=asyncio.run, args=[run()])
    thread.start()
    address, loop, stop = started.result(120)
    try:
        yield address
    finally:
        loop.call_soon_threadsafe(stop.set)
        thread.join()


def decided(out, field):
    """What the record on the disk holds for this field, by student, as text."""
    record = Record(out / RECORD)
    entries = filter(None, (record.latest(id_, field) for id_ in list(record.entries)))
    values = {each.student: each.value for each in entries if each.value is not None}
    return {id_: each if isinstance(each, str) else f"{each:g}" for id_, each in values.items()}


def client_for(address):
    """The page is plain HTTP, and loading certificates would take longer than most tests."""
    base_url, no_certificates = address.partition("/?")[0], ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return httpx.Client(base_url=base_url, trust_env=False, timeout=300, verify=no_certificates)


class Tab:
    def __init__(self, address):
        self.address = address
        self.client = client_for(address)
        self._take(self.client.get(address))

    def open(self, url):
        self._take(self.client.get(url))
        return self

    def follow(self, words):
        """The first link that has these words."""
        links = re.findall(r'<a [^>]*?href="(/[^"]*)"[^>]*>(.*?)</a>', self.html, re.S)
        return self.open(next(url for url, text in links if words in text))

    def form(self, do):
        """What the first form with this action would send, untouched."""
        forms = re.findall(r"<form.*?</form>", self.html, re.S)
        form = next(each for each in forms if f'name="do" value="{do}"' in each)
        fields = re.findall(r'<input[^>]* name="(\w+)"[^>]* value="([^"]*)"', form)
        fields += re.findall(r'<textarea[^>]* name="(\w+)"[^>]*>(.*?)</textarea>', form, re.S)
        return {name: html.unescape(value) for name, value in fields}

    def send(self, do, **fields):
        self._take(self.client.post("/", data=self.form(do) | fields))
        return self

    def reuse(self, letter, **fields):
        key = re.search(rf'name="reuse" value="(\w+)" class="reuse" data-key="{letter}"', self.html)
        return self.send("mark", reuse=key[1], **fields)

    def type(self, field, text, **more):
        """Send a draft, as the page's script does while one types."""
        draft = {"url": self.url, "field": field, "before": None, "text": text} | more
        headers = {"X-XSRFToken": self.client.cookies["ordersupport-xsrf"]}
        return self.client.post("/draft", json=draft, headers=headers)

    @property
    def url(self):
        return re.search(r'data-url="([^"]*)"', self.html)[1]

    @property
    def words(self):
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", self.html)).split())

    def _take(self, response):
        """A refusal leaves the page as it was."""
        assert response.status_code != 500
        self.status, self.said = response.status_code, response.text
        if response.headers["Content-Type"].startswith("text/html"):
            self.html = response.text
            self.said = html.unescape(re.search(r'role="status">(.*?)</p>', self.html)[1])
