// JupyterLite's database, opened directly: JupyterLite cannot change several files in one step.

import { root } from "./course.js";

const DATABASE = `JupyterLite Storage - ${root.pathname}`;
const CHECKPOINTS = 5; // as many as JupyterLite keeps

// Every stored file and folder, by its path.
export async function readStored() {
  const stored = new Map();
  await inTransaction("readonly", async (transaction) => {
    for (const model of await result(transaction.objectStore("files").getAll())) {
      stored.set(model.path, model);
    }
  });
  return stored;
}

// Writes all of `changes` or nothing, even if the tab is closed. A change of null deletes a file.
// Returns false, having written nothing, if another tab has changed one of them since `before`.
export function writeStored(before, changes, checkpoints = new Map()) {
  return inTransaction("readwrite", async (transaction) => {
    const files = transaction.objectStore("files");
    for (const path of changes.keys()) {
      if (JSON.stringify(await result(files.get(path))) !== JSON.stringify(before.get(path))) {
        return false;
      }
    }
    for (const [path, model] of changes) model ? files.put(model, path) : files.delete(path);
    for (const [path, model] of transaction.objectStoreNames.contains("checkpoints")
      ? checkpoints
      : []) {
      const store = transaction.objectStore("checkpoints");
      store.put([...((await result(store.get(path))) ?? []), model].slice(-CHECKPOINTS), path);
    }
    return true;
  });
}

async function inTransaction(mode, work) {
  const opening = indexedDB.open(DATABASE);
  opening.onupgradeneeded = () => opening.transaction.abort(); // JupyterLite makes it, not we
  const database = await result(opening).catch((error) => {
    if (error.name !== "AbortError") throw error;
  });
  try {
    if (!database?.objectStoreNames.contains("files")) return false;
    const transaction = database.transaction(database.objectStoreNames, mode);
    const ended = new Promise((resolve, reject) => {
      transaction.oncomplete = resolve;
      transaction.onabort = () => reject(transaction.error);
    });
    return (await Promise.all([work(transaction), ended]))[0];
  } finally {
    database?.close();
  }
}

function result(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}
