import { address, call, token } from "./api.js";
import { attention } from "./attention.js";
import { copyButton } from "./copy.js";
import { code, el, focusRow, grid, muted, section, show, statusArea } from "./dom.js";
import { ago, bytes, count, rate, tableLink } from "./format.js";
import { sendBox } from "./send.js";
import { reasonOf, sources, tableBadge } from "./status.js";

const PAGE_TABLES = 50;

const letters = ({ deadLetters }) => el("span", { class: deadLetters > 0 && "marked warn" }, count(deadLetters));

const COLUMNS = [
  { title: "Status", cell: tableBadge, kind: "lead" },
  { title: "Table", cell: ({ table, status }) => [tableLink(table), reasonOf(status)], kind: "name" },
  { title: "Dead letters", cell: letters, kind: "number figure" },
  { title: "Rows", cell: ({ rows }) => count(rows), kind: "number figure" },
  { title: "Last rows", cell: ({ lastAppendAt }) => ago(lastAppendAt), kind: "number figure" },
  { title: "Ingest", cell: ({ rowsPerSecond }) => rate(rowsPerSecond), kind: "number figure" },
  { title: "Files", cell: ({ dataFiles }) => count(dataFiles), kind: "number minor" },
  { title: "Size", cell: (table) => bytes(table.bytes), kind: "number minor" },
];

// These outlive the page, so that coming back from a table finds the list as it was.
let filterText = "";
let offset = 0;

function whyEmpty() {
  if (filterText) {
    return "No table's name holds that text.";
  }
  return token.get() ? "There is no table that this token may read." : "No route has made its table yet.";
}

function firstSteps() {
  const line = el("pre", {}, `curl -d '{"id": 1, "page": "/home"}' ${address("v1/tables/web.clicks/records")}`);
  const status = statusArea();
  const about = muted("Send a record, and Firn creates the table and its columns.");
  return section("first", "No tables yet", copyButton(line, status), about, line, status);
}

/** A table that cannot be read is failing, unless the catalog keeps it from Firn. Those come last. */
function rowsOf({ tables, unreadable }) {
  const { ok = [], failing = [], paused = [] } = Object.groupBy(unreadable, ({ status }) => status.state);
  const forbidden = ok.map(({ table, reason }) => ({ table, status: { state: "unreadable", reason } }));
  return [...failing, ...paused, ...tables, ...forbidden];
}

/** The tables that the caller may read, a page at a time, with those in trouble first. */
export function tablesPage(refresh) {
  function filtered() {
    [filterText, offset] = [filter.value, 0];
    refresh();
  }
  async function turn(pages) {
    offset = Math.max(0, offset + pages * PAGE_TABLES);
    await refresh();
    focusRow(list, 0);
  }
  const filter = el("input", {
    type: "search",
    value: filterText,
    placeholder: "Filter",
    "aria-label": "Filter",
    input: filtered,
  });
  const back = el("button", { id: "tables-back", type: "button", click: () => turn(-1) }, "Previous");
  const on = el("button", { id: "tables-on", type: "button", click: () => turn(1) }, "Next");
  const range = el("span", { class: "muted" });
  const pager = el("div", { class: "row", hidden: true }, back, on, range);
  const state = el("div", { id: "state", class: "stack", role: "status" });
  const [list, routeList] = [el("div"), el("div", { class: "stack" })];
  const tables = el("section", { id: "tables", "aria-label": "Tables", hidden: true }, list, pager);
  const sourcesSection = section("sources", "Sources", null, routeList);
  const first = firstSteps();
  first.hidden = sourcesSection.hidden = true;
  const query = () =>
    `v1/summaries?${new URLSearchParams({ contains: filterText.trim(), sort: "status", offset, limit: PAGE_TABLES })}`;

  async function load() {
    const asked = query();
    const [page, { routes }] = await Promise.all([call(asked), call("v1/routes")]);
    if (asked !== query()) {
      return;
    }
    if (offset > 0 && offset >= page.total) {
      // Tables were dropped, or this token may read fewer.
      offset = 0;
      return load();
    }
    const none = page.total === 0 && !filterText;
    first.hidden = !none || Boolean(token.get()) || routes.length > 0;
    tables.hidden = !first.hidden;
    filter.hidden = none;
    pager.hidden = page.total <= PAGE_TABLES && offset === 0;
    back.disabled = offset === 0;
    on.disabled = offset + PAGE_TABLES >= page.total;
    range.textContent = `${offset + 1} to ${Math.min(offset + PAGE_TABLES, page.total)} of ${count(page.total)}`;
    show(state, attention(page));
    show(list, page.total ? grid("Tables", COLUMNS, rowsOf(page), { cards: true }) : muted(whyEmpty()));
    show(routeList, sources(routes));
    sourcesSection.hidden = routes.length === 0;
  }

  const element = el(
    "div",
    { class: "page" },
    el("div", { class: "heading" }, el("h1", { tabindex: -1 }, "Tables"), filter),
    state,
    first,
    tables,
    sourcesSection,
    sendBox(null, refresh).element,
    muted("Engines read these tables through the Iceberg REST catalog at ", code(address("iceberg"))),
  );
  return { title: "Tables", element, refresh: load };
}
