// Builds the page. Text only ever becomes text nodes and attribute values, so no data is read as markup.

// A second click within this time is taken for the rest of a double click.
const REST_MILLIS = 1000;

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name, value);
    } else if (value !== false && value != null) {
      element.setAttribute(name, value === true ? "" : value);
    }
  }
  element.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

/** An element. An attribute whose value is a function is a listener; null and false are left out. */
export const el = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Gives the parent these children in place, which keeps focus, selection and scrolling. Listeners are not moved. */
export function show(parent, ...children) {
  patch(parent, el("div", {}, ...children));
}

function patch(parent, model) {
  const wanted = [...model.childNodes];
  wanted.forEach((next, index) => {
    const present = parent.childNodes[index];
    if (!present) {
      parent.append(next);
    } else if (present.cloneNode().isEqualNode(next.cloneNode())) {
      patch(present, next);
    } else {
      present.replaceWith(next);
    }
  });
  while (parent.childNodes.length > wanted.length) {
    parent.lastChild.remove();
  }
}

export const muted = (...text) => el("p", { class: "muted" }, ...text);

export const code = (...text) => el("code", {}, ...text);

export const notice = (tone, ...content) => el("div", { class: `notice ${tone}` }, ...content);

export const failure = ({ message, advice }) => notice("bad", message, advice && el("p", {}, advice));

export const list = (lines) =>
  el(
    "ul",
    {},
    lines.filter(Boolean).map((line) => el("li", {}, line)),
  );

export function section(id, title, actions, ...content) {
  const heading = el("div", { class: "heading" }, el("h2", { id: `${id}-title` }, title), actions);
  return el("section", { id, "aria-labelledby": `${id}-title` }, heading, ...content);
}

/**
 * A table that scrolls, also by keyboard. Each column is {title, cell(row), kind}. With `cards`, a narrow screen shows
 * each row as a few lines.
 */
export function grid(label, columns, rows, { cards = false } = {}) {
  const head = columns.map(({ title, kind }) => el("th", { scope: "col", class: kind }, title));
  const line = (row) =>
    columns.map(({ title, cell, kind }) => el("td", { class: kind, "data-title": cards && title }, cell(row)));
  const body = rows.map((row) => el("tr", { tabindex: -1 }, line(row)));
  return el(
    "div",
    { class: cards ? "grid cards" : "grid", role: "region", "aria-label": label, tabindex: 0 },
    el("table", {}, el("thead", {}, el("tr", {}, head)), el("tbody", {}, body)),
  );
}

/** Focuses a row of the grid in `parent`, or the last one if there are fewer, and returns whether there is any. */
export function focusRow(parent, index) {
  const rows = parent.querySelectorAll("tbody tr");
  const row = rows[Math.min(index, rows.length - 1)];
  row?.focus({ preventScroll: true });
  row?.scrollIntoView({ block: "center" });
  return Boolean(row);
}

/** Where the results of actions appear. */
export const statusArea = () => el("div", { role: "status", tabindex: -1 });

/**
 * A button that runs one job at a time, and shows the job's result or failure in `status`. It keeps the focus, or passes
 * it to `status` if the job takes the button away.
 * With `ask`, the job runs only if that gives an answer, which the job gets.
 */
export function action(label, status, job, { ask, ...attributes } = {}) {
  const button = el("button", { type: "button", ...attributes, click: run }, label);
  async function run(event) {
    event.preventDefault();
    const answer = !button.ariaDisabled && (!ask || (await ask()));
    if (!answer || button.ariaDisabled) {
      return;
    }
    button.ariaDisabled = "true";
    show(status, muted("Working…"));
    show(status, await job(answer).catch(failure));
    if (document.activeElement === document.body) {
      status.focus();
    }
    // The result may have turned the button into its opposite.
    setTimeout(() => button.removeAttribute("aria-disabled"), REST_MILLIS);
  }
  return button;
}
