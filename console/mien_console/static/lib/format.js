const NONE = "–";
const relative = new Intl.RelativeTimeFormat("en", { style: "narrow" });
const UNITS = [
  ["day", 86400],
  ["hour", 3600],
  ["minute", 60],
];

/** @param {?number} value */
export const number = (value) => value?.toLocaleString("en") ?? NONE;
/** @param {?number} share */
export const percent = (share) => (Number.isFinite(share) ? `${Math.round(100 * share)}%` : NONE);
/** @param {number} value @param {number} [digits] */
export const signed = (value, digits = 2) =>
  value
    .toLocaleString("en", {
      signDisplay: "exceptZero",
      minimumFractionDigits: digits,
      maximumFractionDigits: digits,
    })
    .replace("-", "−");
/** A difference in satisfaction. @param {number} share */
export const points = (share) => signed(100 * share, 0);
/** @param {number} value */
export const level = (value) => `${+value.toFixed(2)}`;
/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
/** @param {string} name As in `rolled_back`. */
export const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
/** @template T @param {T[]} items @param {(item: T) => number} measure */
export const sum = (items, measure) => items.reduce((total, item) => total + measure(item), 0);
/** @param {{positive: number, negative: number}} counts */
export const sharePositive = ({ positive, negative }) => percent(positive / (positive + negative));

/** @param {string} time */
export function ago(time) {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  const [unit, length] = UNITS.find(([, each]) => seconds >= each) ?? [];
  if (seconds > 30 * 86400) return new Date(time).toLocaleDateString("en", { dateStyle: "medium" });
  return unit ? relative.format(-Math.floor(seconds / length), unit) : "just now";
}

/** @param {string | {text?: string, type?: string}[] | null} content Of a chat message. */
export function textOf(content) {
  const parts = Array.isArray(content) ? content : [content ?? ""];
  return parts
    .map((part) =>
      typeof part === "string" ? part : typeof part?.text === "string" ? part.text : "[attachment]",
    )
    .join("\n");
}
