import { call } from "./api.js";
import { action, el, grid, muted, notice, section, show } from "./dom.js";
import { ago, bytes, count, rate } from "./format.js";
import { sendBox, tableLink } from "./send.js";

const PAGE_TABLES = 50;
const COLUMNS = [
  { title: "Table", cell: ({ table }) => tableLink(table), kind: "name" },
  { title: "Rows", cell: ({ rows }) => count(rows), kind: "number" },
  { title: "Last rows", cell: ({ lastAppendAt }) => ago(lastAppendAt), kind: "number" },
  { title: "Ingest", cell: ({ rowsPerSecond }) => rate(rowsPerSecond), kind: "number" },
  { title: "Files", cell: ({ dataFiles }) => count(dataFiles), kind: "number minor" },
  { title: "Size", cell: (table) => bytes(table.bytes), kind: "number minor" },
];

const address = (path) => new URL(path, location.href).href;

function firstSteps() {
  const line = `curl -d '{"id": 1, "page": "/home"}' ${address("v1/tables/web.clicks/records")}`;
  const code = el("pre", {}, line);
  const status = el("div", { role: "status" });
  async function copy() {
    // Browsers offer the clipboard only over HTTPS and on loopback.
    if (!navigator.clipboard) {
      getSelection().selectAllChildren(code);
      return muted("Selected: copy it with your keyboard.");
    }
    await navigator.clipboard.writeText(line);
    return muted("Copied.");
  }
  const about = muted("Send a record, and Firn creates the table and its columns.");
  return section("first", "No tables yet", action("Copy", status, copy), about, code, status);
}

/** The tables that the caller may read, a page at a time. */
export function tablesPage(refresh) {
  let offset = 0;
  const go = (to) => () => {
    offset = Math.max(0, to());
    refresh();
  };
  const filter = el("input", { type: "search", placeholder: "Filter", "aria-label": "Filter", input: go(() => 0) });
  const back = el("button", { type: "button", click: go(() => offset - PAGE_TABLES) }, "Previous");
  const on = el("button", { type: "button", click: go(() => offset + PAGE_TABLES) }, "Next");
  const range = el("span", { class: "muted" });
  const pager = el("div", { class: "row", hidden: true }, back, on, range);
  const list = el("div");
  const tables = el("section", { id: "tables", "aria-label": "Tables", hidden: true }, list, pager);
  const first = firstSteps();
  first.hidden = true;
  const query = () =>
    `v1/summaries?${new URLSearchParams({ contains: filter.value.trim(), offset, limit: PAGE_TABLES })}`;

  async function load() {
    const asked = query();
    const page = await call(asked);
    if (asked !== query()) {
      return;
    }
    const none = page.total === 0 && !filter.value;
    first.hidden = !none;
    tables.hidden = none;
    filter.hidden = none;
    pager.hidden = page.total <= PAGE_TABLES && offset === 0;
    back.disabled = offset === 0;
    on.disabled = offset + PAGE_TABLES >= page.total;
    range.textContent = `${offset + 1} to ${Math.min(offset + PAGE_TABLES, page.total)} of ${count(page.total)}`;
    show(
      list,
      page.total ? grid("Tables", COLUMNS, page.tables) : muted("No table's name holds that text."),
      page.unreadable.map(({ table, reason }) => notice("bad", tableLink(table), `: ${reason}`)),
    );
  }

  const element = el(
    "div",
    { class: "page" },
    el("div", { class: "heading" }, el("h1", { tabindex: -1 }, "Tables"), filter),
    first,
    tables,
    sendBox(null, refresh),
    muted("Engines read these tables through the Iceberg REST catalog at ", el("code", {}, address("iceberg"))),
  );
  return { title: "Tables", element, refresh: load };
}
