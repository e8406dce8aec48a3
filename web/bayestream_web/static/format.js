export const number = (value) => Math.round(value).toLocaleString("en");

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export function percent(share, digits = 0) {
  if (share == null) return "–";
  const shown = (share * 100).toFixed(digits);
  if (+shown === 0 && share > 0) return `<${10 ** -digits}%`;
  if (+shown === 100 && share < 1) return `>${100 - 10 ** -digits}%`;
  return `${shown}%`;
}

export const moment = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const exactMoment = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "short", timeStyle: "medium" });

export function duration(seconds) {
  if (seconds < 120) return `${number(seconds)} s`;
  return seconds < 7200 ? `${number(seconds / 60)} min` : `${number(seconds / 3600)} h`;
}

export function ago(time) {
  const minutes = Math.floor((Date.now() - new Date(time)) / 60000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });
}

const GIST = 400; // characters

/** The start of a message, on one line. */
export function gist(message) {
  const whole = [...Object.values(message.fields), likelyWords(message)]
    .filter(Boolean)
    .join(" · ");
  return whole.length > GIST ? `${whole.slice(0, GIST)}…` : whole;
}

/** A first word such as mail.csv keeps its case. */
export const sentence = (text) =>
  text.replace(/^[a-z](?=[a-z]*,? )/, (first) => first.toUpperCase()) +
  (/[.?]$/.test(text) ? "" : ".");

/** [label, probability] pairs, likeliest first. An object would put labels like "7" first. */
export const ranked = (probabilities) => Object.entries(probabilities).sort((a, b) => b[1] - a[1]);

/** A multi-label model has a list wherever another has one label. */
export const namesIn = (label) => [label ?? []].flat();

export const labelText = (label) => namesIn(label).join(", ") || "no labels";

const folded = (label) =>
  JSON.stringify(
    label &&
      namesIn(label)
        .map((name) => name.toLowerCase())
        .sort(),
  );

export const isSameLabel = (one, other) => folded(one) === folded(other);

/** Without what is unlikely to be the request, such as a signature. */
export const likelyWords = ({ text, text_parts = [] }) =>
  text_parts
    .filter((part) => part.may_be_request)
    .map((part) => part.text)
    .join("\n") || text;

/** Tells texts apart without keeping them. It is FNV-1a, since crypto.subtle needs HTTPS. */
export function digest(text) {
  let hash = 0x811c9dc5;
  for (let place = 0; place < text.length; place++)
    hash = Math.imul(hash ^ text.charCodeAt(place), 0x01000193);
  return hash;
}
