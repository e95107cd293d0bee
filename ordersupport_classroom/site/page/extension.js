// What the browser edition adds to JupyterLab.

import { addBar } from "./bar.js";
import { course } from "./course.js";
import { recordOriginals } from "./drive.js";
import { joinLinesOnRead } from "./lines.js";
import { showNews } from "./news.js";

const STOP_MILLISECONDS = 1500;
const NARROW = matchMedia("(max-width: 760px)"); // as in style.css

export async function makePlugin(library) {
  const { Dialog, showDialog, showErrorMessage } = await library("@jupyterlab/apputils");
  const { INotebookTracker } = await library("@jupyterlab/notebook");
  const { Widget } = await library("@lumino/widgets");
  const parts = { Dialog, showDialog, showErrorMessage, Widget };
  const style = { rel: "stylesheet", href: new URL("style.css", import.meta.url) };
  document.head.append(Object.assign(document.createElement("link"), style));

  // Nothing can interrupt Python in a page, so the Stop button offers a restart.
  function offerRestartOnStop(app, notebooks) {
    app.commands.commandExecuted.connect(async (_, { id }) => {
      const session = notebooks.currentWidget?.sessionContext;
      if (!/^(notebook:interrupt-kernel|kernelmenu:interrupt)$/.test(id) || !session) return;
      await new Promise((resolve) => setTimeout(resolve, STOP_MILLISECONDS));
      if (session.session?.kernel?.status !== "busy") return;
      const { button } = await showDialog({
        title: "The cell is still running",
        body:
          "In a browser, only a restart of Python can stop it. Your code and text are kept. " +
          "Your variables are lost, so run the cells above it again.",
        buttons: [Dialog.cancelButton({ label: "Wait" }), Dialog.warnButton({ label: "Restart" })],
      });
      if (button.accept) await session.restartKernel();
    });
  }

  return {
    id: "ordersupport:browser-edition",
    autoStart: true,
    requires: [INotebookTracker],
    activate(app, notebooks) {
      recordOriginals(app.serviceManager.contents._defaultDrive);
      joinLinesOnRead(app.serviceManager.contents._defaultDrive);
      giveEachNotebookItsOwnKernel(app.serviceManager.sessions);
      for (const editor of ["Notebook", "Editor"]) {
        app.docRegistry.addWidgetExtension(editor, { createNew: (_, file) => saveInTurns(file) });
      }
      offerRestartOnStop(app, notebooks);
      notebooks.widgetAdded.connect((_, panel) => addBar(app, panel, parts));
      app.restored.then(() => {
        const hasDocument = [...app.shell.widgets("main")].some((widget) => widget.context);
        const [{ name: address }] = performance.getEntriesByType("navigation");
        if (!hasDocument && !new URL(address).searchParams.has("path")) {
          app.commands.execute("docmanager:open", { path: course.first });
        }
        hideFileListIfNarrow(app.shell);
        showNews(parts);
      });
    },
  };
}

// On a phone, the file list leaves no room for a notebook. Its button brings it back.
function hideFileListIfNarrow(shell) {
  const hide = () => NARROW.matches && !shell.leftCollapsed && shell.collapseLeft();
  NARROW.addEventListener("change", hide);
  shell.currentChanged.connect(hide);
  hide();
  // JupyterLab also opens the list by itself, some time after it has opened a link's notebook.
  // So every opening is undone, until the student has used a control that could ask for one.
  shell.layoutModified.connect(hide);
  const allow = ({ type, target }) => {
    if (type === "keydown" || target.closest(".jp-SideBar, .lm-MenuBar, .lm-Menu")) {
      shell.layoutModified.disconnect(hide);
    }
  };
  for (const type of ["pointerdown", "keydown"]) addEventListener(type, allow, { capture: true });
}

// JupyterLite shares a kernel between notebooks of the same name, such as a lesson and its
// exercise. An answer could then pass by using a name that only the lesson defines.
function giveEachNotebookItsOwnKernel(sessions) {
  const startNew = sessions.startNew.bind(sessions);
  sessions.startNew = (options, ...rest) => startNew({ ...options, name: options.path }, ...rest);
}

// On a slow computer, an automatic save can start before the last one ends. JupyterLab would
// then report that somebody else has changed the file.
function saveInTurns(context) {
  const save = context.save.bind(context);
  let running = null;
  context.save = async () => {
    if (running) {
      while (running) await running.catch(() => {});
      if (!context.model.dirty) return;
    }
    await (running = save().finally(() => (running = null)));
  };
}
