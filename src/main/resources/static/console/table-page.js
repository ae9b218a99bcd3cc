import { call, tablePath } from "./api.js";
import { latencies, manifestPictures } from "./charts.js";
import { columnsSection } from "./columns.js";
import { deadLetters } from "./dead-letters.js";
import { el, notice, section, show } from "./dom.js";
import { fileView } from "./file-view.js";
import { ago, bytes, count, plural, rate } from "./format.js";
import { maintenance } from "./maintenance.js";
import { querySection } from "./query.js";
import { newestRows } from "./rows.js";
import { sendBox } from "./send.js";
import { sources, statusNotice, tableBadge } from "./status.js";
import { transformSection } from "./transform.js";

const MOST_MANIFESTS = 12;

function hide(parts, hidden) {
  for (const part of parts) {
    part.hidden = hidden;
  }
}

function figures(table, writable) {
  const rows = table.deadRows != null ? "Live rows" : table.deleteFiles ? "Rows before deletes" : "Rows";
  const shown = {
    Status: tableBadge(table),
    ...(writable && { "Dead letters": count(table.deadLetters) }),
    [rows]: count(table.rows),
    ...(table.deadRows != null && { "Dead rows": count(table.deadRows) }),
    "Last rows": ago(table.lastAppendAt),
    Ingest: rate(table.rowsPerSecond),
    "Data files": count(table.dataFiles),
    Size: bytes(table.bytes),
  };
  return Object.entries(shown).map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value)));
}

/** How far back readers can go, and what they cannot see yet. */
const historyOf = ({ historySince, snapshots, journal, holder }) => [
  historySince &&
    `Time travel reaches back to ${new Date(historySince).toLocaleString()}, over ${plural(snapshots, "snapshot")}. `,
  !journal && "The journal does not answer. ",
  journal?.records === 0 && "The journal is empty. ",
  journal?.records > 0 && [
    `In the journal: ${plural(journal.records, "record")}, the oldest from `,
    ago(journal.oldest),
    ". ",
  ],
  holder && `Holder: ${holder}.`,
];

/** One table. Maintenance stays on the page when the table cannot be read, as that is when verify is needed. */
export function tablePage(name, refresh) {
  const path = tablePath(name);
  const writable = !name.endsWith("__dead_letters");
  let hurried = false;
  let [begun, shown] = [0, 0];
  function changed() {
    hurried = true;
    return refresh();
  }
  const state = el("div", { id: "state", role: "status" });
  const facts = el("dl", { class: "figures" });
  const reach = el("p", { id: "history", class: "muted" });
  const [routeList, times] = [el("div", { class: "stack" }), el("div", { class: "stack" })];
  const rows = fileView((table, hurried) => newestRows(path, table.columns, hurried));
  const blocks = fileView(async () => manifestPictures(await call(`${path}/manifests?limit=${MOST_MANIFESTS}`)));
  const letters = writable ? deadLetters(path, changed) : null;
  const columns = columnsSection(path, writable, changed);
  const upkeep = maintenance(path, changed);
  const transform = transformSection();
  const query = querySection(name);
  const send = writable ? sendBox(name, changed) : null;

  const pair = (...parts) => el("div", { class: "pair" }, parts);
  const sourcesSection = section("sources", "Sources", null, routeList);
  const contents = el(
    "div",
    { class: "page" },
    section("rows", "Newest rows", null, rows.element),
    letters?.element,
    pair(section("manifests", "Manifest blocks", null, blocks.element), section("latency", "Latency", null, times)),
  );
  const tools = pair(
    el("div", { class: "page" }, columns.element, upkeep.element),
    el("div", { class: "page" }, transform.element, send?.element),
  );
  const described = [facts, reach, contents, columns.element, query.element];
  hide([...described, sourcesSection, tools], true);

  function showTable(table, activity) {
    show(state, statusNotice(table.status));
    show(facts, figures(table, writable));
    show(reach, historyOf(table));
    show(times, latencies(activity));
    for (const part of [columns, upkeep, transform, query, send]) {
      part?.update(table);
    }
    for (const view of [rows, blocks, letters]) {
      view?.update(table, hurried);
    }
    hurried = false;
  }

  /** Gives nothing if the name is of no table. */
  async function describe() {
    try {
      return await Promise.all([call(path), call(`${path}/activity`)]);
    } catch (error) {
      tools.hidden = error.status === 404 || error.status === 400;
      if (error.status !== 404) {
        throw error;
      }
      return [];
    }
  }

  async function load() {
    const turn = ++begun;
    const [[table, activity], { routes }] = await Promise.all([
      describe(),
      call(`v1/routes?${new URLSearchParams({ table: name })}`),
    ]);
    if (turn < shown) {
      return;
    }
    shown = turn;
    hide([...described, tools], !table);
    show(routeList, sources(routes, table?.positions));
    sourcesSection.hidden = !routeList.hasChildNodes();
    if (table) {
      showTable(table, activity);
    } else {
      show(state, notice("warn", routes.length ? "Its route has not made this table yet." : "No table has this name."));
    }
  }

  const heading = el("div", {}, el("a", { href: "#/", class: "crumb" }, "Tables"), el("h1", { tabindex: -1 }, name));
  const element = el(
    "div",
    { class: "page" },
    heading,
    state,
    facts,
    reach,
    sourcesSection,
    contents,
    tools,
    query.element,
  );
  return { title: name, element, refresh: load };
}
