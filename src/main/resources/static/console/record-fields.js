import { el } from "./dom.js";
import { bytes } from "./format.js";
import { CHARSETS, FORMATS, inspect, isText, typeOfText } from "./records-format.js";

const EXAMPLE = '{"id": 1, "page": "/home"}\n{"id": 2, "page": "/pricing"}';
const PREVIEW_BYTES = 600;

export const options = (labels) => Object.entries(labels).map(([value, label]) => el("option", { value }, label));

/** The fields that hold a paste or a file, and say how to read it. `report` gets why a file was refused, or nothing. */
export function recordFields(report) {
  const text = el("textarea", { id: "send-text", rows: 5, placeholder: EXAMPLE, spellcheck: "false", input: typed });
  const picker = el("input", {
    id: "send-file",
    type: "file",
    "aria-label": "File",
    change: () => choose(picker.files[0]),
  });
  const format = el("select", { id: "send-format", change: overruled }, options(FORMATS));
  const charset = el("select", { id: "send-charset", change: preview }, options(CHARSETS));
  const charsetLabel = el("label", { class: "inline", hidden: true }, "Charset", charset);
  let file;
  let inspection;
  let guessing = true;

  function preview() {
    const readable = file && isText(format.value);
    const start = readable ? new TextDecoder(charset.value).decode(file.sample?.slice(0, PREVIEW_BYTES)) : "";
    text.placeholder = file ? `${file.body.name} (${bytes(file.body.size)}) is ready to send\n${start}` : EXAMPLE;
    charsetLabel.hidden = !readable;
  }

  function overruled() {
    guessing = false;
    preview();
  }

  function typed() {
    guessing ||= picker.files.length > 0 || !text.value;
    picker.value = "";
    file = inspection = undefined;
    if (guessing) {
      format.value = typeOfText(text.value);
    }
    preview();
  }

  function clear() {
    text.value = "";
    typed();
  }

  function choose(body) {
    if (!body) {
      return typed();
    }
    clear();
    const chosen = new DataTransfer();
    chosen.items.add(body);
    picker.files = chosen.files;
    report();
    inspection = inspect(body).then(
      (found) => picker.files[0] === body && accept({ body, ...found }),
      (error) => picker.files[0] === body && refuse(error),
    );
  }

  function accept(inspected) {
    file = inspected;
    format.value = file.type;
    charset.value = file.charset;
    preview();
  }

  function refuse(error) {
    clear();
    report(error);
  }

  /** Whether there is anything to send. If not, the focus goes to where it belongs. */
  async function isFilled() {
    await inspection;
    if (!text.value && picker.files.length === 0) {
      text.focus();
      return false;
    }
    return true;
  }

  /** What to send. `release` empties the fields unless they have changed since, and says whether it did. */
  async function take() {
    await inspection;
    const [takenText, takenFile] = [text.value, picker.files[0]];
    const headers = {
      "Content-Type": charsetLabel.hidden ? format.value : `${format.value}; charset=${charset.value}`,
      ...(file?.encoding && { "Content-Encoding": file.encoding }),
    };
    function release() {
      const unchanged = text.value === takenText && picker.files[0] === takenFile;
      if (unchanged) {
        clear();
      }
      return unchanged;
    }
    return { body: takenFile ?? new Blob([takenText]), headers, release };
  }

  const paste = el("label", {}, "Paste JSON or CSV, or drop a file", text);
  const choices = [el("label", { class: "inline" }, "Format", format), charsetLabel, picker];
  return { paste, choices, choose, isFilled, take };
}
