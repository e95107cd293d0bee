// Runs before JupyterLite starts, so no file is open. It brings the student's stored files up to
// date with the course. The merge itself is the desktop's, and runs in worker.js.

import {
  asGiven,
  base64Of,
  bytesOf,
  contentOf,
  course,
  givenOf,
  isBehind,
  root,
} from "./course.js";
import { NEWS } from "./news.js";
import { readStored, writeStored } from "./storage.js";

const ATTEMPTS = 5; // another tab may save a file during a merge

async function update() {
  const status = Object.assign(document.createElement("p"), { role: "status" });
  status.style.cssText =
    "margin: 30vh 2em 0; text-align: center; font: 18px system-ui; color: gray";
  status.textContent = "The course has changed. Its corrections are being merged with your work.";
  document.documentElement.append(status);
  const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
  try {
    await ask(worker, { root: root.href, ...course.update });
    for (let attempt = 0; attempt < ATTEMPTS; attempt += 1) {
      if (await mergeOnce(worker)) return;
    }
    throw new Error("Another tab kept saving.");
  } finally {
    worker.terminate();
    status.remove();
  }
}

async function mergeOnce(worker) {
  const stored = await readStored();
  const files = {};
  for (const [path, model] of stored) {
    if (model.type !== "directory") {
      files[path] = { content: base64Of(bytesOf(model)), given: givenOf(model) ?? null };
    }
  }
  for (const given of outdatedOriginals(stored)) {
    files[given.path] = { content: given.original, given };
  }
  const merged = JSON.parse(await ask(worker, JSON.stringify(files)));
  const changes = new Map(merged.removed.map((path) => [path, null]));
  const checkpoints = new Map();
  for (const [path, { content, original, backup }] of Object.entries(merged.files)) {
    const type = path.endsWith(".ipynb") ? "notebook" : "file";
    // The file keeps its time. A tab that has it open can then save its edits with no question.
    const model = { ...(stored.get(path) ?? newModel(path, type)) };
    model.given = original === null ? undefined : asGiven(path, original);
    const holding = (content) => contentOf(path, bytesOf({ format: "base64", content }));
    changes.set(path, { ...model, ...holding(content) });
    if (backup !== null) checkpoints.set(path, { ...model, ...holding(backup) });
  }
  // The news is in the same write, so it is true, and is still there if the tab is closed now.
  const news = [...Object.entries(merged.news), ...(stored.get(NEWS)?.content.news ?? [])];
  changes.set(NEWS, { ...newModel(NEWS, "file"), content: { version: 1, news } });
  return writeStored(stored, changes, checkpoints);
}

// A renamed notebook leaves nothing stored under the course's name. The update is given what the
// site had there, so that it finds the correction, and says that the copy misses it.
function outdatedOriginals(stored) {
  return [...stored.values()]
    .map((model) => model.given)
    .filter((given) => given?.path.endsWith(".ipynb") && !stored.has(given.path))
    .filter(({ path, digest }) => (course.files[path] ?? digest) !== digest);
}

// A folder that only the site had would hide the files in it, once the course withdrew it.
async function keepFolders() {
  const stored = await readStored();
  const onSite = new Set(Object.keys(course.files).flatMap(foldersOf));
  const lost = [...stored.keys()]
    .flatMap(foldersOf)
    .filter((f) => !stored.has(f) && !onSite.has(f));
  await writeStored(stored, new Map(lost.map((path) => [path, newModel(path, "directory")])));
}

function foldersOf(path) {
  return [...path.matchAll("/")].map(({ index }) => path.slice(0, index));
}

function newModel(path, type) {
  const [name, now] = [path.split("/").pop(), new Date().toISOString()];
  const empty = { format: "json", mimetype: "", content: null, size: 0, writable: true };
  return { name, path, type, created: now, last_modified: now, ...empty };
}

function ask(worker, message) {
  return new Promise((resolve, reject) => {
    worker.onmessage = ({ data }) =>
      data.error ? reject(new Error(data.error)) : resolve(data.value);
    worker.onerror = () => reject(new Error("The update's script could not be loaded."));
    worker.postMessage(message);
  });
}

try {
  const stored = await readStored();
  if ([...stored.values()].some(isBehind) || outdatedOriginals(stored).length) await update();
} catch (error) {
  console.warn("The update failed.", error); // the bar above each notebook offers it again
}
await keepFolders();
