// node warm_up.mjs FOLDER: runs FOLDER/warm_up.py in the Pyodide that is in FOLDER.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const at = (name) => join(process.argv[2], name);
try {
  const { loadPyodide } = await import(pathToFileURL(at("pyodide.mjs")));
  const pyodide = await loadPyodide();
  pyodide.FS.writeFile("/tmp/packages.zip", readFileSync(at("packages.zip")));
  pyodide.runPython(readFileSync(at("warm_up.py"), "utf-8"));
  writeFileSync(at("compiled.zip"), pyodide.FS.readFile("/tmp/compiled.zip"));
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
