// Shows the page that the address names, and keeps it fresh. A page is {title, element, refresh()}.

import { token } from "./api.js";
import { show } from "./dom.js";
import { renewAges } from "./format.js";
import { tablePage } from "./table-page.js";
import { tablesPage } from "./tables-page.js";
import { TOKEN_TITLE, tokenPage } from "./token-page.js";

const REFRESH_MILLIS = 3000;
const OVERDUE_SECONDS = 5;
const main = document.querySelector("main");
const [trouble, live, asOf, forget] = ["trouble", "live", "as-of", "forget"].map((id) => document.getElementById(id));
let page;
let timer;
let answeredAt;

function open(next) {
  const first = !page;
  page = next;
  document.title = `${page.title} · Firn`;
  forget.hidden = !token.get();
  answeredAt = null;
  report(null);
  main.replaceChildren(page.element);
  const start = main.querySelector("[autofocus]") ?? (first ? null : main.querySelector("h1"));
  start?.focus();
  return refresh();
}

function route() {
  const table = new URLSearchParams(location.hash.slice(1)).get("table");
  return open(table ? tablePage(table, refresh) : tablesPage(refresh));
}

/** Says why the page is out of date, or with null, that it is not. */
function report(problem) {
  main.classList.toggle("stale", Boolean(problem));
  show(trouble, problem, problem && answeredAt && ` (last updated at ${answeredAt.toLocaleTimeString()})`);
  showAge();
}

function showAge() {
  show(asOf, !live.checked && answeredAt && page.title !== TOKEN_TITLE && `As of ${answeredAt.toLocaleTimeString()}`);
}

const isRefusal = (failure) => failure?.status === 401 || failure?.status === 403;

/** Brings a page back with all that was typed into it, but only once the new token has replaced what it showed. */
async function resume(waiting) {
  const gate = page;
  const failure = await waiting.refresh().catch((error) => error);
  if (gate !== page) {
    return;
  }
  if (failure && (isRefusal(failure) || !failure.status)) {
    throw failure;
  }
  await (failure ? route() : open(waiting));
}

async function refresh() {
  const asked = page;
  const overdue = setTimeout(
    () => asked === page && report(`Firn has not answered within ${OVERDUE_SECONDS} s`),
    OVERDUE_SECONDS * 1000,
  );
  const failure = await asked.refresh().catch((error) => error);
  clearTimeout(overdue);
  if (asked !== page) {
    return;
  }
  if (isRefusal(failure)) {
    return open(tokenPage(token.get() && failure.message, () => resume(asked)));
  }
  answeredAt = failure ? answeredAt : new Date();
  report(failure?.message);
  clearTimeout(timer);
  timer = setTimeout(refreshIfWatched, REFRESH_MILLIS);
}

function refreshIfWatched() {
  if (live.checked && !document.hidden) {
    refresh();
  }
}

forget.addEventListener("click", () => {
  token.forget();
  route();
});
live.addEventListener("change", showAge);
live.addEventListener("change", refreshIfWatched);
document.addEventListener("visibilitychange", refreshIfWatched);
window.addEventListener("hashchange", route);
setInterval(renewAges, 1000);
route();
