// The model's labels. Colleagues add, rename and take them back, so they are read again and again.

import { namesIn } from "../format.js";

/** `names` come commonest first. The result fires "change" when they are other ones. */
export async function knownLabels(page) {
  const labels = Object.assign(new EventTarget(), { names: [], add, refresh, currentName, isGone });
  let newNames = new Map(); // by earlier name
  const everKnown = new Set();
  let [asked, heard] = [0, 0]; // So that a slow reply cannot bring back older names.

  function currentName(name) {
    return newNames.get(name) ?? name;
  }

  function isGone(name) {
    return everKnown.has(name) && !labels.names.includes(currentName(name));
  }

  function show(names) {
    for (const name of names) everKnown.add(name);
    const isSame = JSON.stringify(names.toSorted()) === JSON.stringify(labels.names.toSorted());
    labels.names = names;
    if (!isSame) labels.dispatchEvent(new Event("change"));
  }

  /** One that has just been saved, ahead of the next reading. */
  function add(label) {
    heard = ++asked;
    show([...new Set([...labels.names, ...namesIn(label).map(currentName)])]);
  }

  async function read() {
    const mine = ++asked;
    const all = await page.api.get("/labels");
    if (mine < heard) return;
    heard = mine;
    newNames = new Map(all.flatMap(({ label, aliases }) => aliases.map((old) => [old, label])));
    show(all.sort((a, b) => b.documents - a.documents).map((each) => each.label));
  }

  /** If it fails, the last reading will do. */
  function refresh() {
    return read().catch(() => {});
  }

  const [settings] = await Promise.all([page.api.get("/settings"), read()]);
  return Object.assign(labels, { settings, hasSets: settings.multi_label });
}
