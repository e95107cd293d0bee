// What the browser edition adds to JupyterLab.

import { addBar } from "./bar.js";

const FIRST_LESSON = "notebooks/00_the_whole_system.ipynb";
const STOP_MILLISECONDS = 1500;

export async function makePlugin(library) {
  const { Dialog, showDialog, showErrorMessage } = await library("@jupyterlab/apputils");
  const { INotebookTracker } = await library("@jupyterlab/notebook");
  const { Widget } = await library("@lumino/widgets");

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
      keepJsonAsText(app.serviceManager.contents);
      giveEachNotebookItsOwnKernel(app.serviceManager.sessions);
      for (const editor of ["Notebook", "Editor"]) {
        app.docRegistry.addWidgetExtension(editor, { createNew: (_, file) => saveInTurns(file) });
      }
      offerRestartOnStop(app, notebooks);
      notebooks.widgetAdded.connect((_, panel) => addBar(app, panel, Widget, showErrorMessage));
      app.restored.then(() => {
        const hasDocument = [...app.shell.widgets("main")].some((widget) => widget.context);
        const [{ name: address }] = performance.getEntriesByType("navigation");
        if (!hasDocument && !new URL(address).searchParams.has("path")) {
          app.commands.execute("docmanager:open", { path: FIRST_LESSON });
        }
      });
    },
  };
}

// JupyterLite parses each JSON file and writes it out again. That rounds a trace's timestamps,
// turns 1.0 into 1, and puts the whole file on one line.
function keepJsonAsText(contents) {
  const drive = contents._defaultDrive;
  const fromServer = drive._getServerContents.bind(drive);
  drive._getServerContents = async (path, options) => {
    if (!options?.content || !path.endsWith(".json")) return fromServer(path, options);
    const model = await fromServer(path);
    const response = model && (await fetch(`${drive.serverSettings.baseUrl}files/${path}`));
    return response?.ok ? { ...model, content: await response.text(), format: "text" } : null;
  };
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
