// The version of the course that this page began with, and whether a stored file is behind it.
//
// The browser stores a file once it is saved, and that copy hides the site's. So each stored file
// has a record, `given`, of what it was made from: the `path`, `digest` and `original` of the
// course's file, and the `names` of all the course's files at that time.

export const KEY = "ordersupport_site"; // in a notebook's metadata
export const root = new URL("../../../", import.meta.url);
export const course = await published();

// site/build.py writes this file.
export async function published() {
  return (await fetch(new URL("course.json", root), { cache: "no-cache" })).json();
}

export function asGiven(path, original) {
  return {
    version: 1,
    path,
    digest: course.files[path],
    original,
    names: Object.keys(course.files),
  };
}

// Undefined for a file of the student's own, such as a copy under another name.
export function givenOf(model) {
  const { given, edition } = notesIn(model) ?? {}; // a downloaded notebook carries its own record
  if (!given && (edition || !model.given)) {
    const digest = course.released[model.path]; // release 1.1.0 kept no record
    return digest && { version: 1, path: model.path, digest };
  }
  const record = given ?? model.given;
  return record.path === model.path ? record : undefined;
}

export function isBehind(model) {
  if (model.type === "directory") return false;
  const given = givenOf(model);
  if (given && model.path.startsWith("withdrawn/")) {
    return Object.keys(course.files).some((name) => !given.names?.includes(name)); // is it back?
  }
  return given?.digest !== course.files[model.path];
}

export function bytesOf({ format, content }) {
  if (format === "base64") return Uint8Array.from(atob(content), (each) => each.charCodeAt(0));
  return new TextEncoder().encode(format === "json" ? JSON.stringify(content, null, 1) : content);
}

export function base64Of(bytes) {
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

// A file as JupyterLite keeps it. JupyterLite itself would parse every JSON file and write it out
// again, which rounds a trace's timestamps, turns 1.0 into 1, and puts it all on one line.
export function contentOf(path, bytes) {
  const size = bytes.length;
  try {
    const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
    if (!path.endsWith(".ipynb")) return { size, format: "text", content: text };
    return { size, format: "json", content: JSON.parse(text.replace(/^\uFEFF/, "")) };
  } catch {
    return { size, format: "base64", content: base64Of(bytes) };
  }
}

function notesIn(model) {
  if (!model.path.endsWith(".ipynb")) return undefined;
  const { content } = model.format === "json" ? model : contentOf(model.path, bytesOf(model));
  return content?.metadata?.[KEY];
}
