// Keys, and moving between pages without a reload. The server draws every page and checks every value.
import { hasUnsentDrafts, restoreDrafts, sendDrafts } from "/drafts.js";
import { filterRows } from "/find.js";

const INVALID_ENTRY = 422; // the status of an answer that explains what to type instead
const MOVES = /^(Arrow|Page|Home$|End$|Tab$|Enter$|Escape$|[jk[\]]$)/;
const NO_SERVER = "server does not answer. Keep this tab open, and run `ordersupport mark` again.";
const $ = (selector) => document.querySelector(selector);
let isBusy = false;
let wentBack = false; // while a request was under way
let isIgnoringKeys = false;

function say(text, isTrouble = false) {
  $("#message").textContent = text;
  $("#message").className = isTrouble ? "trouble" : "done";
}

function showPage() {
  history.replaceState(null, "", $("#page").dataset.url); // which also drops the token
  $("nav [aria-current]").scrollIntoView({ block: "nearest", inline: "center" });
  $("main").focus({ preventScroll: true });
  restoreDrafts();
}

function replacePage(next, isBack) {
  const isSamePage = next.querySelector("#page").dataset.url === $("#page").dataset.url;
  const top = isSamePage ? scrollY : 0;
  document.title = next.title;
  for (const part of ["#page", "#tools"]) $(part).replaceWith(next.querySelector(part));
  if (!isSamePage && !isBack) history.pushState(null, "");
  showPage();
  scrollTo(0, top);
}

async function go(address, { body, names = $("#page").dataset.names, isBack = false } = {}) {
  if (isBusy) return;
  isBusy = true;
  document.body.ariaBusy = "true";
  try {
    await sendDrafts(); // the page is never replaced while it has the only copy of some text
    const response = await fetch(`${address}?names=${names}`, body && { method: "POST", body });
    const text = await response.text();
    if (response.headers.get("Content-Type").startsWith("text/html")) {
      const next = new DOMParser().parseFromString(text, "text/html");
      if (!wentBack) replacePage(next, isBack);
      say(next.querySelector("#message").textContent, !response.ok);
    } else {
      say(body && response.status !== INVALID_ENTRY ? `That did not work. ${text}` : text, true);
      if (document.activeElement.matches("input")) document.activeElement.select();
    }
  } catch (error) {
    say(error.cause ?? `${body ? "Not confirmed: the" : "The"} ${NO_SERVER}`, true);
  }
  isBusy = false;
  if (wentBack) return goBack();
  document.body.ariaBusy = "false";
  if (location.pathname !== $("#page").dataset.url) history.pushState(null, "", $("#page").dataset.url);
  if (isIgnoringKeys) {
    $("#message").textContent += " You typed before this page was ready. Press Esc, and type it again.";
    $("#message").classList.add("trouble");
  }
}

function goBack() {
  wentBack = isBusy;
  go(location.pathname, { isBack: true });
}

function use(control) {
  if (!control.matches("input, textarea")) return control.click();
  control.focus();
  if (control.matches("input")) control.select();
  else control.selectionStart = control.value.length;
}

// The end of "1.5", or of a sentence, must not be taken for keys of the next page.
function isTooEarly(event) {
  const wasIgnoring = isIgnoringKeys;
  if (isBusy) isIgnoringKeys ||= !MOVES.test(event.key);
  else if (wasIgnoring && ["Enter", "Escape"].includes(event.key)) {
    isIgnoringKeys = false;
    say("Those keys were ignored. You can go on.");
  }
  return isBusy || wasIgnoring;
}

function keyInField(event, field) {
  if (event.key === "Escape") return $("main").focus({ preventScroll: true });
  if (event.key !== "Enter" || (event.shiftKey && field.matches("textarea"))) return;
  event.preventDefault();
  const next = field.id === "find" ? $("#found tbody tr:not([hidden]) a") : document.getElementById(field.dataset.enter);
  if (next && !event.repeat) use(next);
}

document.addEventListener("keydown", (event) => {
  const hasModifier = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (hasModifier || event.isComposing || /^(Shift|AltGraph|F\d+)$/.test(event.key)) return;
  if (isTooEarly(event)) return event.preventDefault();
  if ($("#keys").matches(":popover-open") && event.key !== "?") return;
  if (event.target.matches("input, textarea")) return keyInField(event, event.target);
  if (event.key === "Enter" && event.target.matches("a, button, summary")) return;
  const scrollsSideways = event.target.matches("[tabindex='0']") && event.target.scrollWidth > event.target.clientWidth;
  if (scrollsSideways && event.key.startsWith("Arrow")) return;
  if (!$("#shortcuts").checked || (event.repeat && !/^(Arrow|[jk]$)/.test(event.key))) return;
  // The key then goes into the field. Only Enter can say that the number is complete.
  if ($("#marks") && /^[0-9.,-]$/.test(event.key)) return use($("#mark"));
  const control = $(`[data-key~="${CSS.escape(event.key)}"]`);
  if (control) {
    event.preventDefault();
    use(control);
  }
});

document.addEventListener("click", (event) => {
  isIgnoringKeys &&= isBusy;
  if (event.target.closest("#names")) return go($("#page").dataset.url, { names: 1 - $("#page").dataset.names });
  if (event.target.closest("#print")) return print();
  const link = event.target.closest("a[href]:not([download])");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (!link.hash) return go(link.pathname);
  $(link.hash).focus({ preventScroll: true });
  $(link.hash).scrollIntoView();
});

document.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.submitter.dataset.busy) say(event.submitter.dataset.busy);
  go("/", { body: new URLSearchParams(new FormData(event.target, event.submitter)) });
});

document.addEventListener("beforeinput", (event) => isBusy && event.preventDefault()); // such as a paste
document.addEventListener("input", ({ target }) => {
  if (target.id === "find") say(`Found: ${filterRows($("#found tbody").rows, target.value)}.`);
  if (target.id === "shortcuts") localStorage.shortcuts = target.checked;
});

addEventListener("popstate", goBack);
addEventListener("beforeunload", (event) => hasUnsentDrafts() && event.preventDefault());
addEventListener("pageshow", (event) => event.persisted && goBack()); // the browser's copy may be old
$("#shortcuts").checked = localStorage.shortcuts !== "false";
showPage();
