// A Python of its own for an update. The first message starts it, and each later one is a merge.

let merge;

async function start({ root, pyodideUrl, archive, libraries, loadPyodideOptions: options }) {
  const at = (path) => new URL(path, root).href;
  const { loadPyodide } = await import(at(pyodideUrl));
  const urls = { lockFileURL: at(options.lockFileURL), stdLibURL: at(options.stdLibURL) };
  const [python, response] = await Promise.all([
    loadPyodide({ ...urls, packages: options.packages }),
    fetch(at(archive)),
  ]);
  if (!response.ok) throw new Error(`${archive} could not be downloaded.`);
  python.unpackArchive(await response.arrayBuffer(), "zip", { extractDir: libraries });
  merge = python.pyimport("ordersupport_classroom.site.updating").answer_page;
}

onmessage = async ({ data }) => {
  try {
    postMessage({ value: await (merge ?? start)(data) });
  } catch (error) {
    postMessage({ error: String(error) });
  }
};
