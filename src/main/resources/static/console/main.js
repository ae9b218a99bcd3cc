// Shows the page that the address names, and keeps it fresh. A page is {title, element, refresh()}.

import { token } from "./api.js";
import { tablePage } from "./table-page.js";
import { tablesPage } from "./tables-page.js";
import { tokenPage } from "./token-page.js";

const REFRESH_MILLIS = 3000;
const main = document.querySelector("main");
const [trouble, live, forget] = ["trouble", "live", "forget"].map((id) => document.getElementById(id));
let page;
let timer;

function open(next) {
  const first = !page;
  page = next;
  document.title = `${page.title} · Firn`;
  forget.hidden = !token.get();
  trouble.textContent = "";
  main.replaceChildren(page.element);
  const start = main.querySelector("[autofocus]") ?? (first ? null : main.querySelector("h1"));
  start?.focus();
  return refresh();
}

function route() {
  const table = new URLSearchParams(location.hash.slice(1)).get("table");
  return open(table ? tablePage(table, refresh) : tablesPage(refresh));
}

async function refresh() {
  const asked = page;
  const failure = await asked.refresh().catch((error) => error);
  if (asked !== page) {
    return;
  }
  if (failure?.status === 401 || failure?.status === 403) {
    return open(tokenPage(token.get() && failure.message, route));
  }
  if (trouble.textContent !== (failure?.message ?? "")) {
    trouble.textContent = failure?.message ?? "";
  }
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
live.addEventListener("change", refreshIfWatched);
document.addEventListener("visibilitychange", refreshIfWatched);
window.addEventListener("hashchange", route);
route();
