"""A built site on a plain web server, visited in Chromium with every other host blocked."""

import json
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

PATIENCE_SECONDS = 240
PANEL = "jupyterapp.shell.currentWidget"
SEND_CELLS = """([id, requests]) => void (async () => {
    window.unseenOutputs = null;
    const model = { id, name: "python" }, results = [];
    const kernel = jupyterapp.serviceManager.kernels.connectTo({ model, handleComms: false });
    for (const { code, metadata } of JSON.parse(requests)) {
        const run = kernel.requestExecute({ code }, true, metadata), outputs = [];
        run.onIOPub = ({ header: { msg_type: output_type }, content }) => {
            if (output_type === "stream" && outputs.at(-1)?.name === content.name) {
                outputs.at(-1).text += content.text;
            } else if (/^(stream|display_data|execute_result|error)$/.test(output_type)) {
                outputs.push({ ...content, output_type });
            }
        };
        await run.done;
        results.push(outputs);
    }
    kernel.dispose();
    window.unseenOutputs = JSON.stringify(results);
})()"""


class Handler(SimpleHTTPRequestHandler):
    """Also the browser's proxy, so it sees and refuses what any page or worker asks of others."""

    def parse_request(self):
        if not super().parse_request():
            return False
        if self.path.startswith("/"):
            return True
        self.server.other_hosts.append(self.path)
        self.send_error(403)
        return False

    def copyfile(self, source, target):
        content = source.read()
        self.server.sent.append((self.path, len(content)))
        target.write(content)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), partial(Handler, directory=folder))
        self.sent, self.other_hosts = [], []
        self.host = f"127.0.0.1:{self.server_port}"

    def handle_error(self, *_):
        """A page that is closed drops its connections."""


@contextmanager
def serving(folder):
    with Server(folder) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class Visitor:
    """One student's browser, with empty storage. `allowed` are the other hosts it may reach."""

    def __init__(self, browser, server, allowed=(), width=1200, height=900):
        proxy = {"server": server.host, "bypass": ",".join(["<-loopback>", server.host, *allowed])}
        self.context = browser.new_context(proxy=proxy, viewport={"width": width, "height": height})
        self.context.set_default_timeout(PATIENCE_SECONDS * 1000)
        self.server, self.page = server, self.context.new_page()

    def visit(self, path):
        self.page.goto(f"http://{self.server.host}/{path}")
        self.wait_for_notebook()

    def wait_for_notebook(self):
        self.until(f"window.jupyterapp && {PANEL}?.sessionContext?.session?.kernel")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")

    def until(self, condition):
        self.page.wait_for_function(f"Boolean({condition})", polling=100)

    def command(self, name, **arguments):
        """Run one of JupyterLab's commands, and wait for it."""
        self.page.evaluate(
            """([name, args]) => { window.commandEnded = false;
            jupyterapp.commands.execute(name, args).finally(() => window.commandEnded = true) }""",
            [name, arguments],
        )
        self.until("commandEnded")

    def open(self, path, kernel=None):
        """Open a notebook, in a new kernel or in the one with this id. Returns the kernel's id."""
        self.command("docmanager:open", path=path, **({"kernel": {"id": kernel}} if kernel else {}))
        self.until(f"{PANEL}.context?.path === {path!r} && {PANEL}.sessionContext.isReady")
        self.wait_for_notebook()
        return self.page.evaluate(f"{PANEL}.sessionContext.session.kernel.id")

    def close_all(self):
        """Save and close every document, and leave the kernels running."""
        self.page.evaluate("""async () => {
            for (const widget of [...jupyterapp.shell.widgets("main")]) {
                if (widget.context?.model.dirty) await widget.context.save();
                widget.dispose();
            } }""")

    def run_all(self):
        """Run the open notebook. Returns its code cells, each with its new outputs."""
        self.command("notebook:clear-all-cell-outputs")
        self.command("notebook:run-all-cells")
        return [cell for cell in self.notebook()["cells"] if cell["cell_type"] == "code"]

    def notebook(self):
        return self.page.evaluate(f"{PANEL}.model.toJSON()")

    def type_cells(self, sources):
        """Replace the text of the open notebook's cells, given by their positions."""
        script = f"""sources => Object.entries(sources).forEach(([position, source]) =>
            {PANEL}.model.cells.get(Number(position)).sharedModel.setSource(source))"""
        self.page.evaluate(script, {str(position): text for position, text in sources.items()})

    def start_kernel(self, folder):
        """Start a kernel that belongs to no open notebook, and return its id."""
        script = """async path => (await jupyterapp.serviceManager.sessions.startNew(
            { path, name: path, type: "notebook", kernel: { name: "python" } },
            { kernelConnectionOptions: { handleComms: false } })).kernel.id"""
        return self.page.evaluate(script, f"{folder}/unopened.ipynb")

    def run_unseen(self, kernel, cells):
        """Like `run_all`, but nothing is drawn. Drawing costs ten times as much as running."""
        cells = [cell for cell in cells if cell["cell_type"] == "code"]
        requests = [{"code": "".join(c["source"]), "metadata": c["metadata"]} for c in cells]
        self.page.evaluate(SEND_CELLS, [kernel, json.dumps(requests)])
        self.until("unseenOutputs")
        outputs = json.loads(self.page.evaluate("unseenOutputs"))
        return [cell | {"outputs": each} for cell, each in zip(cells, outputs, strict=True)]

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True).last

    def download(self, folder, who):
        with self.page.expect_download() as started:
            self.button("Download to hand in").click()
        started.value.save_as(path := folder / who / started.value.suggested_filename)
        return path

    def save(self, path, content):
        """Write text, or a notebook, into the student's files."""
        model = {"format": "text" if isinstance(content, str) else "json", "content": content}
        script = "([path, model]) => jupyterapp.serviceManager.contents.save(path, model)"
        self.page.evaluate(script, [path, model])
