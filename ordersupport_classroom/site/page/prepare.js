// Runs before JupyterLite starts.

const root = new URL("../../", import.meta.url);

// A browser may keep a file for days. Settings and lessons are checked each time, so that a page
// never mixes two versions of the site.
const plainFetch = window.fetch.bind(window);
window.fetch = (resource, options) => plainFetch(resource, { cache: "no-cache", ...options });

// Python reaches the student's files through the service worker. JupyterLite does not wait for
// it, so on a first visit a kernel could start with no files.
async function waitForServiceWorker(workers) {
  const registration = await workers.register(new URL("service-worker.js?enableCache=false", root));
  if (workers.controller) return;
  if (registration.active?.state === "activated" && !sessionStorage.getItem("reloaded")) {
    sessionStorage.setItem("reloaded", "yes"); // Shift+Reload turns the worker off for one load
    location.reload();
  }
  await new Promise((resolve) => {
    workers.addEventListener("controllerchange", resolve);
    setTimeout(resolve, 10_000);
  });
}

try {
  await waitForServiceWorker(navigator.serviceWorker);
  sessionStorage.removeItem("reloaded");
} catch (error) {
  console.warn("There is no service worker.", error); // the bar above each notebook explains
}
