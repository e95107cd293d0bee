"""A private JupyterLab on loopback, driven in Chromium.

with jupyter_lab(folder) as lab:
    page = lab.open("lesson.ipynb")
    lab.run_all(page)
    page.screenshot(path="lesson.png")
"""

import json
import os
import secrets
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import nbformat
from browsers import running_chromium
from playwright.sync_api import Browser

PATIENCE_SECONDS = 120
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},  # keeps every cell in the page
    "docmanager-extension/plugin": {"autosave": False},
}


def save_notebook(path, *cells):
    kernel = {"name": "python3", "display_name": "Python 3"}
    notebook = nbformat.v4.new_notebook(cells=list(cells), metadata={"kernelspec": kernel})
    nbformat.write(notebook, path)


@dataclass
class Lab:
    browser: Browser
    url: str
    token: str

    def open(self, notebook, *, width=1100, height=900, dark=False, scale=1):
        """A page with `notebook` open and its kernel ready. Nothing has been run or trusted."""
        viewport = {"width": width, "height": height}
        page = self.browser.new_page(viewport=viewport, device_scale_factor=scale)
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        workspace = f"lab/workspaces/{secrets.token_hex(4)}"
        page.goto(f"{self.url}{workspace}/tree/{quote(str(notebook))}?token={self.token}")
        page.wait_for_selector(".jp-Notebook .jp-Cell")
        page.wait_for_function(
            "jupyterapp.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'",
            polling=50,  # by default it would make the browser draw every frame
        )
        page.evaluate("jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())")
        theme = "JupyterLab Dark" if dark else "JupyterLab Light"
        if page.get_attribute("body", "data-jp-theme-name") != theme:
            self.command(page, "apputils:change-theme", theme=theme)
            page.wait_for_selector(f"body[data-jp-theme-name='{theme}']", state="attached")
        page.wait_for_selector("#jupyterlab-splash", state="detached")
        return page

    def command(self, page, name, **arguments):
        """Run one of JupyterLab's commands, and wait for it."""
        script = "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }"
        page.evaluate(script, [name, arguments])

    def run_all(self, page):
        self.command(page, "notebook:run-all-cells")


@contextmanager
def jupyter_lab(folder, environment=None):
    """Serve `folder`, with settings of its own and `environment` added to the kernel's."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        home, token = Path(name), secrets.token_hex(16)
        server = _start_server(Path(folder), home, token, environment or {})
        try:
            url = _wait_for_url(server, home)
            with running_chromium() as browser:
                yield Lab(browser, url, token)
        finally:
            server.terminate()
            server.wait(PATIENCE_SECONDS)


def _start_server(folder, home, token, environment):
    for plugin, values in SETTINGS.items():
        path = home / "settings" / "@jupyterlab" / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(values), encoding="utf-8")
    own = {
        "JUPYTER_CONFIG_DIR": home / "config",
        "JUPYTER_DATA_DIR": home / "data",
        "JUPYTER_RUNTIME_DIR": home / "runtime",
        "JUPYTERLAB_SETTINGS_DIR": home / "settings",
        "JUPYTERLAB_WORKSPACES_DIR": home / "workspaces",
        "IPYTHONDIR": home / "ipython",
        "JUPYTER_TOKEN": token,
    }
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        "--expose-app-in-browser",
        "--LabApp.extension_manager=readonly",
        "--LanguageServerManager.autodetect=False",  # the search starts npm several times
        f"--ServerApp.root_dir={folder.resolve()}",
    ]
    with (home / "server.log").open("wb") as log:
        return subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *options],
            env=os.environ | {name: str(value) for name, value in (own | environment).items()},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )


def _wait_for_url(server, home):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        # The server writes this page just after the file that holds its address.
        if any(home.glob("runtime/jpserver-*-open.html")):
            (about,) = home.glob("runtime/jpserver-*.json")
            return json.loads(about.read_bytes())["url"]
        time.sleep(0.1)
    log = (home / "server.log").read_text(encoding="utf-8", errors="replace")
    raise RuntimeError(f"JupyterLab did not start:\n{log}")
