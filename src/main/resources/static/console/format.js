// Numbers, times and names for people to read.

import { el, show } from "./dom.js";

const NONE = "–";
const WHOLE = new Intl.NumberFormat("en");
const ROUGH = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const RATE = new Intl.NumberFormat("en", {
  maximumSignificantDigits: 3,
  maximumFractionDigits: 2,
  roundingPriority: "lessPrecision",
});
const LONGEST_TEXT = 2000;

export const count = (value) => (value == null ? NONE : WHOLE.format(value));

export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

export const rate = (perSecond) =>
  perSecond == null ? NONE : el("span", { class: "rate" }, perSecond ? `${RATE.format(perSecond)} rows/s` : "idle");

export const duration = (seconds) =>
  seconds < 1 ? `${ROUGH.format(seconds * 1000)} ms` : `${ROUGH.format(seconds)} s`;

export const clip = (text) => (text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT)}…` : text);

export function bytes(value) {
  if (value == null) {
    return NONE;
  }
  const power = Math.floor(Math.log10(Math.max(1, value)) / 3);
  return `${ROUGH.format(value / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB", "PB", "EB"][power]}`;
}

function age(instant) {
  const seconds = (Date.now() - Date.parse(instant)) / 1000;
  const [unit, size] = Object.entries({ d: 86400, h: 3600, min: 60, s: 1 }).find(([, size]) => seconds >= size) ?? [];
  return unit ? `${Math.floor(seconds / size)} ${unit} ago` : "now";
}

export const ago = (instant) => (instant ? el("time", { datetime: instant, title: instant }, age(instant)) : NONE);

/** Brings every `ago` on the page up to date. */
export function renewAges() {
  for (const time of document.querySelectorAll("time")) {
    show(time, age(time.dateTime));
  }
}

export const tableLink = (table) => el("a", { href: `#${new URLSearchParams({ table })}` }, table);
