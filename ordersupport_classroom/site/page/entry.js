// Offers extension.js to JupyterLab in the shape that a bundler would, so that none is needed.

{
  const source = new URL("extension.js", document.currentScript.src);
  let shared;

  async function library(name) {
    const [newest] = Object.values(shared[name]);
    return (await newest.get())();
  }

  (window._JUPYTERLAB ??= {}).ordersupport = {
    init: (modules) => void (shared = modules),
    get: async () => {
      const plugin = await (await import(source)).makePlugin(library);
      return () => plugin;
    },
  };
}
