// Numbers and times for people to read.

import { el } from "./dom.js";

const NONE = "–";
const WHOLE = new Intl.NumberFormat("en");
const ROUGH = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const LONGEST_TEXT = 2000;

export const count = (value) => (value == null ? NONE : WHOLE.format(value));

export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

export const rate = (perSecond) => (perSecond ? `${ROUGH.format(perSecond)} rows/s` : "idle");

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

export function ago(instant) {
  if (!instant) {
    return NONE;
  }
  const seconds = (Date.now() - Date.parse(instant)) / 1000;
  const [unit, size] = Object.entries({ d: 86400, h: 3600, min: 60, s: 1 }).find(([, size]) => seconds >= size) ?? [];
  return el("time", { datetime: instant, title: instant }, unit ? `${Math.floor(seconds / size)} ${unit} ago` : "now");
}
