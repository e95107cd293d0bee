// Makes JupyterLite's storage keep, with each file, the course's version that it was made from.

import { asGiven, base64Of, contentOf, course, root } from "./course.js";

export function recordOriginals(drive) {
  const methods = ["_getServerContents", "get", "save", "rename"];
  const [fromSite, get, save, rename] = methods.map((name) => drive[name].bind(drive));
  const served = new Map(); // a page keeps the first version that it gets of each file
  const inEditors = new Map();

  async function serve(path) {
    if (!served.has(path)) {
      const address = new URL(`files/${path.split("/").map(encodeURIComponent).join("/")}`, root);
      const response = await fetch(address).catch(() => null);
      if (!response?.ok) return null;
      const bytes = new Uint8Array(await response.arrayBuffer());
      if (!served.has(path)) served.set(path, { bytes, given: asGiven(path, base64Of(bytes)) });
    }
    return served.get(path);
  }

  drive._getServerContents = async (path, options) => {
    if (!Object.hasOwn(course.files, path)) return fromSite(path, options);
    const model = await fromSite(path);
    if (!model || !options?.content) return model && { ...model, given: served.get(path)?.given };
    const file = await serve(path);
    return file && { ...model, ...contentOf(path, file.bytes), given: file.given };
  };

  // JupyterLite saves a file with all the other fields that `get` gives for it, without content.
  // Another tab may have updated the file since an editor here read it. The editor then saves its
  // older text with the older record, and so the next update merges it again.
  drive.get = async (path, options) => {
    const model = await get(path, options);
    if (options?.content && options.hash) inEditors.set(model.path, model.given); // only they ask
    const isInEditor = !options?.content && inEditors.has(model.path);
    return isInEditor ? { ...model, given: inEditors.get(model.path) } : model;
  };

  drive.save = async (path, options) => {
    if (Object.hasOwn(course.files, path)) await serve(path); // an upload has not read it
    return save(path, options);
  };

  // Python replaces a file, such as evidence.md, by renaming a draft. The record must stay.
  drive.rename = async (from, to) => {
    const storage = await drive.storage;
    const draft = await storage.getItem(from);
    if (draft && draft.given?.path !== to && Object.hasOwn(course.files, to)) {
      await serve(to);
      await storage.setItem(from, { ...draft, given: (await get(to)).given });
    }
    return rename(from, to);
  };
}
