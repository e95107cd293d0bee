// What is typed goes to the server at once, as a draft. A draft is on the disk, and counts for no mark.
const RETRY_MS = 2000;
const MAX_CHARACTERS = 50000; // so that a request stays under the server's limit
const $ = (selector) => document.querySelector(selector);
const onServer = new WeakMap(); // the draft of each field that the server has confirmed
let sending = Promise.resolve();
let retry;

const fields = () => [...document.querySelectorAll("main form [data-enter]")];
const draftIn = (field) => (field.value === field.defaultValue ? null : field.value.toWellFormed());
const isUnsent = (field) => draftIn(field) !== (onServer.get(field) ?? null);

export const hasUnsentDrafts = () => fields().some(isUnsent);

export function restoreDrafts() {
  for (const field of fields().filter((each) => "draft" in each.dataset)) {
    field.value = field.dataset.draft;
    onServer.set(field, field.value);
  }
  keepDrafts();
}

// One request at a time, so that an older text cannot overtake a newer one.
export function sendDrafts() {
  sending = sending.catch(() => {}).then(async () => {
    for (let field; (field = fields().find(isUnsent)); ) await send(field);
  });
  return sending;
}

async function send(field) {
  const [text, before] = [draftIn(field), onServer.get(field) ?? null];
  if (text?.length > MAX_CHARACTERS) throw new Error("too long", { cause: "That text is too long to keep. Shorten it." });
  // The server replaces only the text that this tab sent before, so another tab's is kept.
  const response = await fetch("/draft", {
    method: "POST",
    headers: { "X-XSRFToken": field.form.elements._xsrf.value },
    body: JSON.stringify({ url: $("#page").dataset.url, field: field.id, before, text }),
  });
  if (!response.ok) throw new Error("refused", { cause: `Not saved. ${await response.text()}` });
  onServer.set(field, text);
}

async function keepDrafts() {
  clearTimeout(retry);
  for (const field of fields()) field.classList.toggle("unsaved", draftIn(field) !== null);
  try {
    await sendDrafts();
    $("#typed").textContent = $(".unsaved") ? "Draft kept, not saved yet" : "";
  } catch {
    if (!$("#typed [role=alert]")) $("#typed").innerHTML = '<span role="alert">What you typed is only in this tab</span>';
    retry = setTimeout(keepDrafts, RETRY_MS);
  }
}

document.addEventListener("input", (event) => {
  if (!("enter" in event.target.dataset)) return;
  if (!$("#typed [role=alert]")) $("#typed").textContent = "";
  if ($("#message.done")) $("#message").textContent = ""; // no longer true
  keepDrafts();
});
