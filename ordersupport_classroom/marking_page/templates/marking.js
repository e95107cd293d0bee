// Keys, and moving between pages without a reload. The server draws every page and checks every value.
"use strict";

const INVALID_ENTRY = 422; // the status of an answer that explains what to type instead
const $ = (selector) => document.querySelector(selector);
let isBusy = false;
let prefix = ""; // "h" or "." when that was the key before this one

function say(text, isTrouble = false) {
  $("#message").textContent = text;
  $("#message").classList.toggle("trouble", isTrouble);
}

function typedFields() {
  const fields = document.querySelectorAll("main form :is(textarea, input:not([type=hidden]))");
  return [...fields].filter((field) => field.value !== field.defaultValue);
}

function mayLeave(form = null) {
  const hasDraft = typedFields().some((field) => field.matches("textarea") && field.form !== form);
  return !hasDraft || confirm("Your comment is not saved. Leave it?");
}

function showPage() {
  history.replaceState(null, "", $("#page").dataset.url); // which also drops the token
  $("nav [aria-current]").scrollIntoView({ block: "nearest", inline: "center" });
  $("main").focus({ preventScroll: true });
}

async function go(address, { body, names = $("#page").dataset.names, keepsTyping = false, isBack = false } = {}) {
  if (isBusy) return;
  isBusy = true;
  document.body.ariaBusy = "true";
  try {
    const response = await fetch(`${address}?names=${names}`, body && { method: "POST", body });
    const text = await response.text();
    if (!response.headers.get("Content-Type").startsWith("text/html")) {
      return say(body && response.status !== INVALID_ENTRY ? `That did not work. ${text}` : text, true);
    }
    const next = new DOMParser().parseFromString(text, "text/html");
    const isSamePage = next.querySelector("#page").dataset.url === $("#page").dataset.url;
    const typed = isSamePage && (keepsTyping || !response.ok) ? typedFields() : [];
    document.title = next.title;
    for (const part of ["#page", "#tools"]) $(part).replaceWith(next.querySelector(part));
    for (const field of typed) Object.assign(document.getElementById(field.id) ?? {}, { value: field.value });
    say(next.querySelector("#message").textContent, !response.ok);
    if (!isSamePage && !isBack) history.pushState(null, "");
    const top = isSamePage && !$("#lost") ? scrollY : 0;
    showPage();
    scrollTo(0, top);
  } catch {
    const advice = "Run `ordersupport mark` again, and open the address that it prints.";
    say(`${body ? "Not confirmed: the" : "The"} server does not answer. ${advice}`, true);
  } finally {
    isBusy = false;
    document.body.ariaBusy = "false";
  }
}

function giveMark(digit, before) {
  if (before === ".") return say("Not saved. For a half, press h and then the whole number.", true);
  const body = new URLSearchParams(new FormData($("#marks")));
  body.set("give", before === "h" ? `${digit}.5` : digit);
  go("/", { body });
}

function use(control) {
  if (!control.matches("input, textarea")) return control.click();
  control.focus();
  if (control.matches("input")) control.select();
  else control.selectionStart = control.value.length;
}

function keyInField(event, field) {
  if (event.key === "Escape") return $("main").focus({ preventScroll: true });
  if (event.key !== "Enter" || (event.shiftKey && field.matches("textarea"))) return;
  const next = field.id === "find" ? $("#found tbody tr:not([hidden]) a") : document.getElementById(field.dataset.enter);
  if (next) {
    event.preventDefault();
    use(next);
  }
}

document.addEventListener("keydown", (event) => {
  const hasModifier = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (hasModifier || event.isComposing || event.key === "Shift") return;
  if (event.target.matches("input, textarea")) return keyInField(event, event.target);
  if ($("#keys").matches(":popover-open") && event.key !== "?") return;
  if (event.key === "Enter" && event.target.matches("a, button, summary")) return;
  // A key that is held down, or pressed before the next answer is shown, must not mark that answer.
  if (isBusy || (event.repeat && !/^(Arrow|[jk]$)/.test(event.key))) return;

  const before = prefix;
  const digits = $("#marks")?.dataset.digits;
  prefix = digits === "save" ? { h: "h", ".": ".", ",": "." }[event.key] : "";
  $("#marks")?.classList.toggle("halves", prefix === "h");
  if (digits && /^[0-9]$/.test(event.key)) {
    return digits === "save" ? giveMark(event.key, before) : use($("#mark"));
  }
  const control = $(`[data-key~="${CSS.escape(event.key)}"]`);
  if (control) {
    event.preventDefault();
    use(control);
  }
});

document.addEventListener("click", (event) => {
  if (event.target.closest("#names")) {
    return go($("#page").dataset.url, { names: 1 - $("#page").dataset.names, keepsTyping: true });
  }
  const link = event.target.closest("a[href]:not([download])");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (link.hash) {
    $(link.hash).focus({ preventScroll: true });
    $(link.hash).scrollIntoView();
  } else if (mayLeave()) go(link.pathname);
});

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const button = event.submitter;
  if (!mayLeave(button.name === "reuse" ? null : event.target)) return;
  if (button.dataset.busy) say(button.dataset.busy);
  go("/", { body: new URLSearchParams(new FormData(event.target, button)) });
});

document.addEventListener("input", (event) => {
  if (event.target.id !== "find") return;
  const wanted = event.target.value.toLowerCase();
  for (const row of $("#found tbody").rows) row.hidden = !row.textContent.toLowerCase().includes(wanted);
});

addEventListener("popstate", () => go(location.pathname, { isBack: true }));
addEventListener("beforeunload", (event) => {
  if (typedFields().some((field) => field.matches("textarea"))) event.preventDefault();
});
showPage();
