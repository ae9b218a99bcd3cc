// Guesses what a paste or a file holds. The send box shows the guess, and the user has the last word.

const [JSON_TYPE, LINES, CSV, TSV] = [
  "application/json",
  "application/x-ndjson",
  "text/csv",
  "text/tab-separated-values",
];
const [AVRO, PARQUET] = ["application/avro", "application/vnd.apache.parquet"];
const BY_ENDING = new Map(
  Object.entries({ csv: CSV, tsv: TSV, ndjson: LINES, jsonl: LINES, avro: AVRO, parquet: PARQUET }),
);
const ENCODINGS = new Map(Object.entries({ gz: "gzip", zst: "zstd" }));
const SAMPLE_BYTES = 1 << 20;
const SAMPLE_LINES = 50;

export const FORMATS = {
  [JSON_TYPE]: "JSON",
  [LINES]: "JSON lines",
  [CSV]: "CSV",
  [TSV]: "TSV",
  [AVRO]: "Avro",
  [PARQUET]: "Parquet",
};

/** By names that both Java and browsers know. */
export const CHARSETS = {
  "utf-8": "UTF-8",
  "utf-16le": "UTF-16 LE",
  "utf-16be": "UTF-16 BE",
  "windows-1252": "Windows-1252",
  "windows-1250": "Windows-1250",
  "windows-1251": "Windows-1251",
  "iso-8859-15": "ISO 8859-15",
  shift_jis: "Shift JIS",
  gb18030: "GB 18030",
  big5: "Big5",
  "euc-kr": "EUC-KR",
};

export const isText = (type) => type !== AVRO && type !== PARQUET;

export const sampleOf = async (blob) => new Uint8Array(await blob.slice(0, SAMPLE_BYTES).arrayBuffer());

function succeeds(attempt) {
  try {
    attempt();
    return true;
  } catch {
    return false;
  }
}

/** JSON in the quotes of a shell command counts as JSON, which Firn refuses. As CSV it would make a junk column. */
export function typeOfText(text) {
  const lines = text.trim().split("\n", SAMPLE_LINES);
  const isObject = (line) => line.startsWith("{") && succeeds(() => JSON.parse(line));
  // One object over several lines may have a line that is an object too. A cut or broken one shows by its other lines.
  const isOneObject = () =>
    lines[0].startsWith("{") &&
    !isObject(lines[0]) &&
    (lines.some((line) => /^\s*["}\]]/.test(line)) || succeeds(() => JSON.parse(text)));
  if (lines.length > 1 && !lines[0].startsWith("[") && lines.some(isObject) && !isOneObject()) {
    return LINES;
  }
  return /^(['`]?\s*[[{]|$)/.test(lines[0]) ? JSON_TYPE : CSV;
}

function unicodeOf([first, second]) {
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) {
    return "utf-16le";
  }
  return (first === 0xfe && second === 0xff) || (first === 0 && second) ? "utf-16be" : "utf-8";
}

/** Workbooks are ZIP archives, or in their older format, compound files. */
function requireRecords(name, sample) {
  const beginsWith = (...magic) => magic.every((byte, index) => sample[index] === byte);
  if (beginsWith(0x50, 0x4b, 0x03, 0x04) || beginsWith(0xd0, 0xcf, 0x11, 0xe0)) {
    throw new Error(
      /\.zip$/i.test(name)
        ? `Cannot read ${name}, which is an archive: unpack it, and send its files one at a time`
        : `Cannot read ${name}, which is a workbook or another document: save it as CSV, and send that`,
    );
  }
}

/** A file's {type, charset, encoding}, and unless it is compressed, a `sample` of its first bytes. It fails for a workbook. */
export async function inspect(file) {
  const [last, beforeLast] = file.name.toLowerCase().split(".").reverse();
  const encoding = ENCODINGS.get(last);
  if (encoding) {
    return { type: BY_ENDING.get(beforeLast) ?? JSON_TYPE, charset: "utf-8", encoding };
  }
  const sample = await sampleOf(file);
  requireRecords(file.name, sample);
  const unicode = unicodeOf(sample);
  const type = BY_ENDING.get(last) ?? typeOfText(new TextDecoder(unicode).decode(sample));
  const valid = succeeds(() => new TextDecoder(unicode, { fatal: true }).decode(sample, { stream: true }));
  // In JSON, a stray byte spoils only its own record.
  return {
    type,
    charset: !valid && unicode === "utf-8" && [CSV, TSV].includes(type) ? "windows-1252" : unicode,
    sample,
  };
}
