// Gives the student a notebook, or a zip of an exercise with its folder.

import { KEY, bytesOf } from "./course.js";

const DESKTOP_KERNEL = { name: "python3", display_name: "Python 3", language: "python" };
const CHECK = /\bcheck\(\s*["']([^"'/]+)["']/g;

export async function download(contents, { path, model }) {
  const notebook = model.toJSON();
  notebook.metadata.kernelspec = DESKTOP_KERNEL;
  // With this, another browser can merge later corrections into the notebook.
  const { given } = await contents.get(path, { content: false });
  if (given) notebook.metadata[KEY] ??= { version: 2, given };
  const content = new TextEncoder().encode(`${JSON.stringify(notebook, null, 1)}\n`);
  const name = path.split("/").pop();
  const parent = path.slice(0, -name.length);
  // A renamed copy of the lab still needs the lab's folder, and its `check` cells name that.
  const code = notebook.cells
    .filter((cell) => cell.cell_type === "code")
    .map((cell) => cell.source);
  const checked = [...code.flat().join("\n").matchAll(CHECK)].map((found) => found[1]);
  for (const exercise of new Set([...checked.reverse(), name.replace(/\.ipynb$/, "")])) {
    const folder = await contents.get(parent + exercise, { content: false }).catch(() => null);
    if (folder?.type === "directory") {
      const files = { [`${exercise}.ipynb`]: content };
      for await (const file of filesIn(contents, folder.path)) {
        files[file.path.slice(parent.length)] = bytesOf(file);
      }
      const { zipSync } = await import("./fflate.js");
      return offer(`${exercise}.zip`, zipSync(files));
    }
  }
  offer(name, content);
}

async function* filesIn(contents, path) {
  const model = await contents.get(path, { content: true });
  if (model.type !== "directory") return yield model;
  for (const child of model.content) {
    if (!/^(\.|__pycache__$)/.test(child.name)) yield* filesIn(contents, child.path);
  }
}

function offer(name, bytes) {
  const href = URL.createObjectURL(new Blob([bytes]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
}
