// The bar above each notebook: where the work is kept, how to get it out, and any correction.

import { course, isBehind, published } from "./course.js";
import { download } from "./download.js";
import { readStored } from "./storage.js";

const HELP = "help.md";

export function addBar(app, panel, { Widget, showErrorMessage }) {
  const header = panel.contentHeader;
  const bar = new Widget();
  const lines = bar.node.appendChild(document.createElement("div"));
  header.addWidget(bar);
  // JupyterLab places its panels by their least height, and ours depends on how the text wraps.
  new ResizeObserver(() => {
    header.node.style.minHeight = bar.node.style.minHeight = `${lines.offsetHeight}px`;
    header.fit();
  }).observe(lines);

  function addLine(text, actions, tone) {
    const line = Object.assign(document.createElement("div"), {
      className: `ordersupport-bar ${tone}`,
    });
    line.append(Object.assign(document.createElement("span"), { textContent: text }));
    const buttons = line.appendChild(document.createElement("div"));
    for (const [label, action] of Object.entries(actions)) {
      const button = Object.assign(document.createElement("button"), { textContent: label });
      button.className = "jp-mod-styled jp-mod-accept";
      button.onclick = () => action().catch((error) => showErrorMessage(`${label} failed`, error));
      buttons.append(button);
    }
    return lines.appendChild(line);
  }

  // `then` runs only if every save works.
  const afterSaving = (then) => async () => {
    const changed = [...app.shell.widgets("main")].filter((each) => each.context?.model.dirty);
    for (const { context } of changed) await context.save();
    await then();
  };

  const isExercise = panel.context.path.startsWith("exercises/");
  addLine(
    "Your work is saved only in this browser, until you download it.",
    {
      [isExercise ? "Download to hand in" : "Download"]: afterSaving(() =>
        download(app.serviceManager.contents, panel.context),
      ),
      Help: () => app.commands.execute("markdownviewer:open", { path: HELP }),
    },
    "plain",
  );
  if (!navigator.serviceWorker?.controller) {
    const text =
      "Python cannot use your files here, so the lab and the project do not work. " +
      "Open the site with https, in a window that is not private.";
    addLine(text, {}, "warning");
  }

  // An update happens when the page loads, but a tab can stay open for days.
  let offer;
  async function offerUpdate() {
    const isNewSite = JSON.stringify(await published()) !== JSON.stringify(course);
    if (isNewSite || [...(await readStored()).values()].some(isBehind)) {
      const text = "The course has corrections. An update keeps your work, and restarts Python.";
      offer ??= addLine(text, { Update: afterSaving(() => location.reload()) }, "warning");
    }
  }
  const look = () => void (panel.isVisible && offerUpdate().catch(console.warn));
  const shown = (_, { newValue }) => newValue === panel && look();
  window.addEventListener("focus", look);
  app.shell.currentChanged.connect(shown);
  panel.revealed.then(look);
  panel.disposed.connect(() => {
    window.removeEventListener("focus", look);
    app.shell.currentChanged.disconnect(shown);
  });

  // Asks the browser not to delete this site's storage when its disk is getting full.
  if (isExercise) navigator.storage?.persist?.();
}
