// The bar above each notebook: where the work is kept, and how to get it out.

const HELP = "help.md";
const KEY = "ordersupport_site";
const DESKTOP_KERNEL = { name: "python3", display_name: "Python 3", language: "python" };
const LINE_HEIGHT = 34;

export function addBar(app, panel, Widget, showErrorMessage) {
  const contents = app.serviceManager.contents;

  function addLine(text, actions, tone) {
    const line = new Widget();
    line.addClass("ordersupport-bar");
    line.node.style.cssText = `display: flex; align-items: center; gap: 8px; padding: 0 10px;
      min-height: ${LINE_HEIGHT}px; font-size: var(--jp-ui-font-size1); line-height: 1.15;
      color: var(--jp-ui-font-color1); background: var(--jp-layout-color2);
      border-left: 4px solid var(--jp-${tone}-color1)`;
    const words = Object.assign(document.createElement("span"), { textContent: text });
    words.style.flex = "1";
    line.node.append(words);
    for (const [label, action] of Object.entries(actions)) {
      const button = Object.assign(document.createElement("button"), { textContent: label });
      button.className = "jp-mod-styled jp-mod-accept";
      button.style.cssText = "flex: none; height: 24px; line-height: 24px; cursor: pointer";
      button.onclick = () => action().catch((error) => showErrorMessage(`${label} failed`, error));
      line.node.append(button);
    }
    panel.contentHeader.addWidget(line);
    panel.contentHeader.node.style.minHeight = `${LINE_HEIGHT * panel.contentHeader.widgets.length}px`;
  }

  async function download() {
    await Promise.all([...app.shell.widgets("main")].map(saveIfChanged));
    const path = panel.context.path;
    const notebook = panel.context.model.toJSON();
    notebook.metadata.kernelspec = DESKTOP_KERNEL;
    const content = new TextEncoder().encode(`${JSON.stringify(notebook, null, 1)}\n`);
    const [name, folder] = [path.split("/").pop(), path.replace(/\.ipynb$/, "")];
    if (!(await exists(folder))) return offer(name, content);
    const files = { [name]: content };
    for await (const [file, bytes] of filesIn(folder)) {
      files[file.slice(path.length - name.length)] = bytes;
    }
    const { zipSync } = await import("./fflate.js");
    offer(name.replace(/\.ipynb$/, ".zip"), zipSync(files));
  }

  async function* filesIn(path) {
    const { type, format, content } = await contents.get(path, { content: true });
    if (type === "directory") {
      for (const child of content) {
        if (!/^(\.|__pycache__$)/.test(child.name)) yield* filesIn(child.path);
      }
    } else if (format === "base64") {
      yield [path, Uint8Array.from(atob(content), (character) => character.charCodeAt(0))];
    } else {
      const text = format === "json" ? JSON.stringify(content, null, 1) : content;
      yield [path, new TextEncoder().encode(text)];
    }
  }

  const exists = (path) => contents.get(path, { content: false }).then(Boolean, () => false);

  // A saved notebook hides the site's copy, so the student would never see a correction.
  async function offerNewerVersion() {
    await panel.context.ready;
    const own = panel.context.model.getMetadata(KEY)?.edition;
    const path = panel.context.path.split("/").map(encodeURIComponent).join("/");
    const response = own && (await fetch(`${app.serviceManager.serverSettings.baseUrl}files/${path}`));
    if (response?.ok && (await response.json()).metadata[KEY].edition !== own) {
      const text = "The course has a newer version of this notebook. Yours is kept beside it.";
      addLine(text, { "Open the newer version": openNewerVersion }, "warn");
    }
  }

  async function openNewerVersion() {
    const path = panel.context.path;
    await saveIfChanged(panel);
    let number = 1;
    const kept = () => path.replace(/\.ipynb$/, `-earlier${number}.ipynb`);
    while (await exists(kept())) number += 1;
    await contents.rename(path, kept());
    await app.commands.execute("docmanager:open", { path });
  }

  const isExercise = panel.context.path.startsWith("exercises/");
  const help = { Help: () => app.commands.execute("markdownviewer:open", { path: HELP }) };
  addLine(
    "Your work is saved only in this browser, until you download it.",
    { [isExercise ? "Download to hand in" : "Download"]: download, ...help },
    "brand",
  );
  if (!navigator.serviceWorker?.controller) {
    const text =
      "Python cannot use your files here, so the lab and the project do not work. " +
      "Open the site with https, in a window that is not private.";
    addLine(text, {}, "warn");
  }
  offerNewerVersion().catch(console.warn);
  // Asks the browser not to delete this site's storage when its disk is getting full.
  if (isExercise) navigator.storage?.persist?.();
}

async function saveIfChanged({ context }) {
  if (context?.model.dirty) await context.save();
}

function offer(name, bytes) {
  const href = URL.createObjectURL(new Blob([bytes]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
}
