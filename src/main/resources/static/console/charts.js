// The pictures: manifests as strips of their Avro blocks, and latencies as histograms.

import { el, muted, svg } from "./dom.js";
import { bytes, count, duration, plural } from "./format.js";

const MOST_BLOCKS = 300;
const BAR_HEIGHT = 30;

const encodedBytes = (blocks) => blocks.reduce((sum, block) => sum + block.encodedBytes, 0);

const caption = (left, right) => el("figcaption", {}, el("span", {}, left), el("span", { class: "muted" }, right));

function strip({ layout }, widestBytes) {
  let x = 0;
  function piece(blocks, title) {
    const width = (100 * encodedBytes(blocks)) / widestBytes;
    x += width;
    const size = { x: `${x - width}%`, width: `${Math.max(width, 0.6)}%`, height: "100%", rx: 2 };
    return svg("rect", size, svg("title", {}, title));
  }
  const drawn = layout.slice(0, MOST_BLOCKS).map((block) => {
    const sizes = `${bytes(block.encodedBytes)} encoded, ${bytes(block.storedBytes)} stored`;
    return piece([block], `${entries(block.entries)}, ${sizes}`);
  });
  const rest = layout.slice(MOST_BLOCKS);
  const more = rest.length > 0 && piece(rest, plural(rest.length, "more block"));
  return svg("svg", { class: "strip", role: "img", "aria-label": plural(layout.length, "block") }, drawn, more);
}

const entries = (value) => `${count(value)} ${value === 1 ? "entry" : "entries"}`;

export function manifestPictures({ manifests, total }) {
  if (total === 0) {
    return muted("No manifests yet.");
  }
  const widestBytes = Math.max(1, ...manifests.map(({ layout }) => encodedBytes(layout)));
  const pictures = manifests.map((manifest) => {
    const { path, problem, blocks } = manifest;
    const label = problem ?? `${entries(manifest.entries)} in ${plural(blocks, "block")}`;
    return el("figure", { title: path }, caption(label, bytes(manifest.bytes)), strip(manifest, widestBytes));
  });
  const which = total > manifests.length ? `The first ${manifests.length} of ${count(total)} manifests. ` : "";
  return [muted(`${which}A strip is a manifest, and a piece of it an Avro block, to scale.`), pictures];
}

function histogram(title, { count: total, meanSeconds, buckets }) {
  if (total === 0) {
    return el("figure", {}, caption(title, "none yet"));
  }
  const tallest = Math.max(...buckets.map((bucket) => bucket.count));
  const bars = buckets.map((bucket) => {
    const height = bucket.count ? Math.max(2, (BAR_HEIGHT * bucket.count) / tallest) : 0;
    const bound = bucket.upToSeconds == null ? "more" : duration(bucket.upToSeconds).replace(" ", "");
    const bar = svg("rect", { y: BAR_HEIGHT - height, width: "100%", height, rx: 2 });
    const picture = svg("svg", { height: BAR_HEIGHT, role: "img", "aria-label": count(bucket.count) }, bar);
    return el("div", { title: count(bucket.count) }, picture, bound);
  });
  const summary = `mean ${duration(meanSeconds)} over ${count(total)}`;
  return el("figure", {}, caption(title, summary), el("div", { class: "histogram" }, bars));
}

export function latencies({ commit, fileSync, directorySync }) {
  return [
    muted("On this replica since it started, by upper bound. Syncs are of all tables."),
    histogram("Commit", commit),
    histogram("File fsync", fileSync),
    histogram("Directory fsync", directorySync),
  ];
}
