"""Serves the page on loopback, behind jupyter_server's token, XSRF check and host check.

These handlers are the only routes. Jupyter's own application is not started, so there is no
kernel, terminal or file browser, and no configuration file can add one or remove the token.
Requests are answered one at a time, which is why nothing here needs a lock of its own.
"""

import asyncio
import secrets
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any
from zlib import crc32

from jupyter_server.auth import IdentityProvider
from jupyter_server.base.handlers import JupyterHandler
from pydantic import ValidationError
from tornado import web
from tornado.httpserver import HTTPServer
from tornado.netutil import bind_sockets

from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.marking_page import views
from ordersupport_classroom.marking_page.actions import ACTIONS
from ordersupport_classroom.marking_page.drafts import DraftEdit
from ordersupport_classroom.marking_page.forms import Form, InvalidEntry
from ordersupport_classroom.marking_page.navigation import nearest_url, resume_url
from ordersupport_classroom.marking_page.session import MarkingSession, PageOutOfDate
from ordersupport_classroom.marking_page.student_files import files_of

HOST = "127.0.0.1"
MAX_REQUEST_BYTES = 1_000_000
PORTS = range(20_000, 30_000)  # below those that systems give to outgoing connections
IDLE_SECONDS = 3  # after the last request, the sheet is brought up to date
HEADERS = {
    # The checks' feedback carries its styles in attributes, as it must in a notebook.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
}
ERRORS = {
    403: "Open the address that `ordersupport mark` printed. It has a new token at each start.",
    404: "There is no such page. If the class was graded again, start from the first page.",
    500: "Something failed on our side. The terminal has the details.",
}


class GuardedHandler(JupyterHandler):
    """The base of every handler: it needs the token. By itself, it answers 404."""

    @property
    def session(self) -> MarkingSession:
        session: MarkingSession = self.settings["session"]
        return session

    async def prepare(self) -> None:  # type: ignore[override]
        await super().prepare(_redirect_to_login=False)  # there is no login page: it answers 403

    def get(self, *parts: str) -> None:
        raise web.HTTPError(404)

    def on_finish(self) -> None:
        if waiting := self.settings.pop("sheet_timer", None):
            waiting.cancel()
        if self.session.is_sheet_behind:
            later = asyncio.get_running_loop().call_later
            self.settings["sheet_timer"] = later(IDLE_SECONDS, _try_to_write_sheet, self.session)

    def write_error(self, status_code: int, **kwargs: Any) -> None:
        self.send_text(status_code, ERRORS.get(status_code, "That request was not understood."))

    def log_exception(self, typ: Any, value: BaseException | None, tb: Any) -> None:
        if not isinstance(value, web.HTTPError):
            # Only the path is logged, because the query has the token.
            self.log.error("%s failed", self.request.path, exc_info=value)

    def send_text(self, status: int, text: str) -> None:
        self.set_status(status)
        self.set_header("Content-Type", "text/plain; charset=utf-8")
        self.finish(text.encode(errors="replace"))

    @contextmanager
    def current_session(self) -> Iterator[MarkingSession]:
        """A folder that is locked, or a sheet with an error, fails only this request."""
        try:
            with self.session.in_use():
                yield self.session
        except (BadFile, OSError) as error:
            self.send_text(503, str(error))
            raise web.Finish from None


class PageHandler(GuardedHandler):
    def get(self, *parts: str) -> None:
        with self.current_session() as session:
            url = resume_url(session) if self.request.path == "/" else self.request.path
            if nearest_url(session, url) != url:
                raise web.HTTPError(404)
            self.show(url)

    def post(self) -> None:
        """The answer is the next page, so that a mark takes one round trip."""
        sent = self.request.body_arguments
        form = Form({name: self.decode_argument(values[-1]) for name, values in sent.items()})
        if form["do"] not in ACTIONS:
            raise web.HTTPError(400)
        with self.current_session() as session:
            try:
                message, url = ACTIONS[form["do"]](session, form)
            except InvalidEntry as error:
                self.send_text(422, f"Not saved. {error}")
                return
            except PageOutOfDate as error:
                message, url = str(error), form["url"]
                self.set_status(409)
            self.show(nearest_url(session, url), message)

    def show(self, url: str, message: str = "") -> None:
        names, xsrf = self.get_query_argument("names", "") == "1", self.xsrf_token.decode()
        self.finish(views.page(self.session, url, message=message, names=names, xsrf=xsrf))


class DraftHandler(GuardedHandler):
    def post(self) -> None:
        try:
            self.session.drafts.edit(DraftEdit.model_validate_json(self.request.body))
        except ValidationError:
            raise web.HTTPError(400) from None
        except (BadFile, OSError) as error:
            self.send_text(503, str(error))


class AssetHandler(GuardedHandler):
    def get(self, *parts: str) -> None:
        kind = "css" if parts[0].endswith(".css") else "javascript"
        self.set_header("Content-Type", f"text/{kind}; charset=utf-8")
        self.finish(views.render(parts[0]))


class DownloadHandler(GuardedHandler):
    """A request chooses from a list, so it can never name a path of its own."""

    def get(self, *parts: str) -> None:
        with self.current_session() as session:
            student = session.students.get(parts[0])
            if student and (files := files_of(student)[int(parts[1]) :]):
                name, content = files[0].parts[-1], files[0].read()
            elif parts[0] in views.DOWNLOADS:
                name, content = parts[0], (session.path / parts[0]).read_bytes()
            else:
                raise web.HTTPError(404)
        self.set_header("Content-Type", "application/octet-stream")
        self.set_attachment_header(name.encode(errors="replace").decode())
        self.finish(content)


@asynccontextmanager
async def serve(session: MarkingSession, port: int) -> AsyncIterator[str]:
    """Listen, with port 0 on a free one, and give the page's address."""
    token = secrets.token_hex(24)
    application = web.Application(
        [
            (r"/(marking\.css|marking\.js|drafts\.js|find\.js)", AssetHandler),
            (r"/draft", DraftHandler),
            (r"(/student/\w+)/file/([0-9]{1,6})", DownloadHandler),
            (r"/written/([\w.]+)", DownloadHandler),
            (r"/[\w/]*", PageHandler),
        ],
        default_handler_class=GuardedHandler,
        session=session,
        identity_provider=IdentityProvider(token=token, cookie_options={"samesite": "Lax"}),
        allow_unauthenticated_access=False,
        allow_remote_access=False,
        cookie_secret=secrets.token_bytes(32),
        xsrf_cookies=True,
        xsrf_cookie_name="ordersupport-xsrf",  # cookies ignore ports, and JupyterLab has its own
        headers=HEADERS,
        log_function=lambda handler: None,
    )
    try:
        # A folder has its own port, so that a tab from before a restart can deliver its text.
        sockets = bind_sockets(
            port or PORTS[crc32(bytes(session.path.resolve())) % len(PORTS)], HOST
        )
    except OSError as error:
        if port:
            raise OSError(
                f"Port {port} cannot be used ({error.strerror}). Leave out --port."
            ) from None
        sockets = bind_sockets(0, HOST)
    server = HTTPServer(application, max_body_size=MAX_REQUEST_BYTES)
    server.add_sockets(sockets)
    try:
        with session.record.connected():
            yield f"http://{HOST}:{sockets[0].getsockname()[1]}/?token={token}"
    finally:
        server.stop()
        await server.close_all_connections()


def _try_to_write_sheet(session: MarkingSession) -> None:
    """A spreadsheet may have the file open. The marks are in the record, and we try again later."""
    with suppress(BadFile, OSError):
        session.write_sheet()
