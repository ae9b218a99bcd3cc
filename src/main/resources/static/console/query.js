// The lines that read one table from an engine. They never hold the token itself.

import { address, token } from "./api.js";
import { copyButton } from "./copy.js";
import { el, muted, section, show, statusArea } from "./dom.js";

const SPARK_RUNTIME = "org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.12.0";

const quoted = (mark, name) => mark + name.replaceAll(mark, mark + mark) + mark;
const sqlName = (mark, parts) => parts.map((part) => quoted(mark, part)).join(".");
const shellWord = (text) => `'${text.replaceAll("'", "'\\''")}'`;

const ENGINES = {
  PyIceberg: (uri, parts, needsToken) => [
    "from pyiceberg.catalog.rest import RestCatalog",
    `catalog = RestCatalog("firn", uri=${JSON.stringify(uri)}${needsToken ? ', token="YOUR_TOKEN"' : ""})`,
    `print(catalog.load_table(${JSON.stringify(parts.join("."))}).scan(limit=10).to_arrow())`,
  ],
  Spark: (uri, parts, needsToken) => [
    `spark-sql --packages ${SPARK_RUNTIME} \\`,
    "  --conf spark.sql.catalog.firn=org.apache.iceberg.spark.SparkCatalog \\",
    "  --conf spark.sql.catalog.firn.type=rest \\",
    `  --conf spark.sql.catalog.firn.uri=${shellWord(uri)} \\`,
    needsToken && "  --conf spark.sql.catalog.firn.token=YOUR_TOKEN \\",
    `  -e ${shellWord(`SELECT * FROM firn.${sqlName("`", parts)} LIMIT 10`)}`,
  ],
  Trino: (uri, parts, needsToken) => [
    "-- In etc/catalog/firn.properties, beside the settings for your store:",
    "--   connector.name=iceberg",
    "--   iceberg.catalog.type=rest",
    `--   iceberg.rest-catalog.uri=${uri}`,
    needsToken && "--   iceberg.rest-catalog.security=OAUTH2",
    needsToken && "--   iceberg.rest-catalog.oauth2.token=YOUR_TOKEN",
    `SELECT * FROM firn.${sqlName('"', parts)} LIMIT 10;`,
  ],
};

export function querySection(table) {
  const dot = table.lastIndexOf(".");
  const parts = [table.slice(0, dot), table.slice(dot + 1)];
  const options = Object.keys(ENGINES).map((value) => el("option", { value }, value));
  const engine = el("select", { id: "engine", "aria-label": "Engine", change: update }, options);
  const [lines, status] = [el("pre"), statusArea()];

  function update() {
    show(lines, ENGINES[engine.value](address("iceberg"), parts, Boolean(token.get())).filter(Boolean).join("\n"));
  }

  const about = muted("An engine reads the files itself, so it needs its own access to the warehouse.");
  const tools = el("div", { class: "row" }, engine, copyButton(lines, status));
  return { element: section("query", "Query", tools, lines, about, status), update };
}
