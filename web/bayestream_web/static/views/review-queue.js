// One tab's queue of one model. The screen and every request follow from `screen`.
//
// A label names the version of the message that is on screen, and the message stays there until the
// server has saved or refused it. If the message changes meanwhile, a notice takes its place, so
// that no key meant for it can land on the next.

import { modelApi, untilAnswered } from "../api.js";
import { randomId, session } from "../dom.js";

const BATCH = 6;
const REFILL_AT = 3;
const SLOW_MS = 1500;
const MOST_DONE = 50;
const MOST_SKIPPED = 10000; // as many as the server takes

const queues = new Map();
// A machine's label does not take a message away from the person who is reading it.
const asShown = ({ text, fields, attributes, given, by, is_machine }) =>
  JSON.stringify([text, fields, attributes, is_machine ? [null, null] : [given, by]]);

// A reload takes over the name that the page left. A duplicated tab finds none, and makes its own.
const reviewer = session.get("reviewer") ?? randomId();
addEventListener("pageshow", () => session.set("reviewer", null));
session.set("reviewer", null);
addEventListener("pagehide", () => {
  session.set("reviewer", reviewer);
  for (const queue of queues.values()) queue.release();
});
addEventListener("beforeunload", (event) => {
  if ([...queues.values()].some((queue) => queue.write)) event.preventDefault();
});

/** It outlives the view, so that a label is seen through wherever the person goes. */
export function queueOf(model, name = "review") {
  const key = `${name} of ${model}`;
  if (!queues.has(key)) queues.set(key, new ReviewQueue(model, key));
  return queues.get(key);
}

export function forgetQueue(model) {
  for (const key of [`review of ${model}`, `suspects of ${model}`]) {
    queues.delete(key);
    session.set(key, null);
  }
}

class ReviewQueue {
  // These outlive a reload. They hold no text, which might be erased meanwhile.
  write = null; // {id, version, label, by}, with `isTakingBack` or `isRegretted`
  done = [];
  skipped = [];
  count = 0;
  #unread = []; // ids that are to join `#items` once the server has told how they stand

  last = null; // how the latest of `done` stands: undefined if it is gone
  #items = [];
  #listed = null; // the version of each id that is to come, if the server does not choose them
  #notice = null;
  #others = null; // how many others hold, once nothing more is to be had
  #isSlow = false;
  #isWriting = false;
  #written = new Set(); // ids that a reply under way is too old to speak of
  #syncing = Promise.resolve();
  #api;
  #key;
  #onChange = null;
  #onError = null;

  constructor(model, key) {
    [this.#api, this.#key] = [modelApi(model), key];
    const { ids = [], ...kept } = session.get(this.#key) ?? {};
    Object.assign(this, kept);
    this.#unread = ids;
  }

  get screen() {
    const [item, { write }] = [this.#items[0], this];
    if (write?.isTakingBack) return { phase: "takingBack", isSlow: this.#isSlow };
    if (write) return { phase: "saving", item, label: write.label, isSlow: this.#isSlow };
    if (this.#notice) return { phase: "notice", notice: this.#notice };
    if (item) return { phase: "showing", item };
    return this.#others == null ? { phase: "finding" } : { phase: "idle", others: this.#others };
  }

  #ids = () => [...this.#unread, ...this.#items.map((item) => item.id)];

  /** Has the queue go through these examples, but for any that change meanwhile. */
  through(examples) {
    this.#listed = new Map(examples.map(({ id, version }) => [id, version]));
    [this.#unread, this.#items] = [[], []];
    return this;
  }

  #isDue = (message) =>
    message &&
    (this.#listed
      ? this.#listed.get(message.id) === message.version
      : message.is_waiting || message.is_machine);

  #nextListed(count) {
    const passed = new Set([...this.#ids(), ...this.skipped]);
    return [...this.#listed.keys()].filter((id) => !passed.has(id)).slice(0, count);
  }

  #changed() {
    const { write, done, skipped, count } = this;
    session.set(this.#key, { write, done, skipped, count, ids: this.#ids() });
    this.#onChange?.();
  }

  async open(signal, onChange, onError) {
    [this.#onChange, this.#onError] = [onChange, onError];
    [this.#unread, this.#items] = [this.#ids(), []];
    this.last = this.#notice = this.#others = null;
    signal.addEventListener("abort", () => {
      this.#onChange = null;
      this.#syncing = this.#syncing.then(() => this.#onChange || this.release());
    });
    this.#changed();
    if (this.write) this.#finishWrite();
    else await this.sync();
  }

  release() {
    if (this.#onChange || this.#ids().length)
      return this.#api.postBriefly("/review/reserve", { reviewer }, true).catch(() => {});
  }

  /** Renews the reservations, learns what has become of the messages, and gets more. */
  sync(takenBack) {
    const result = this.#syncing.then(() => this.#onChange && this.#sync(takenBack));
    this.#syncing = result.catch(() => {});
    return result;
  }

  async #sync(takenBack) {
    const wanted = this.#ids().length > REFILL_AT ? 0 : BATCH;
    const listed = this.#listed ? this.#nextListed(wanted) : [];
    this.#unread.push(...listed);
    const [held, last] = [this.#ids(), this.done.at(-1)];
    const ids = [...new Set([takenBack, ...held, last?.id].filter(Boolean))];
    const more = this.#listed ? 0 : wanted;
    const skip = more ? this.skipped : [];
    this.#written = new Set([this.write?.isTakingBack ? null : this.write?.id]);
    const reply = await this.#api.postBriefly("/review/reserve", { reviewer, ids, more, skip });

    const found = new Map(reply.messages.map((each) => [each.id, each]));
    const free = (id) => (reply.taken.includes(id) ? null : found.get(id));
    const isTold = (id) => ids.includes(id) && !this.#written.has(id);
    const { item: shown } = this.screen;
    if (this.#notice && isTold(this.#notice.id))
      this.#notice = { ...this.#notice, now: found.get(this.#notice.id) };
    this.#items = this.#items.flatMap((item) => {
      if (!isTold(item.id)) return [item];
      const now = free(item.id);
      const isSame = now && asShown(now) === asShown(item);
      // The message on screen keeps its keys. The others get what the latest labels taught.
      if (isSame) return [item === shown ? Object.assign(item, { version: now.version }) : now];
      if (item === shown)
        this.#notice = { id: item.id, now: found.get(item.id), isTaken: now === null };
      return this.#isDue(now) ? [now] : [];
    });
    const arrived = this.#unread.filter(isTold);
    for (const id of arrived) if (!this.#isDue(free(id))) this.#listed?.delete(id);
    this.#unread = this.#unread.filter((id) => !isTold(id));
    const fresh = reply.messages.filter(({ id }) => !ids.includes(id));
    this.#items.push(...arrived.map(free).filter(this.#isDue), ...fresh);
    if (takenBack) this.#bringBack(takenBack, free(takenBack));
    if (last && last === this.done.at(-1)) this.last = found.get(last.id);
    this.#others = wanted && !fresh.length && !listed.length ? reply.with_others : null;
    this.#changed();
    if (this.#others == null && !this.#items.length) await this.#sync();
  }

  #bringBack(id, now) {
    this.#items = this.#items.filter((item) => item.id !== id);
    if (now) this.#listed?.set(id, now.version);
    if (now) this.#items.unshift(now);
    else this.#notice = { id, isTaken: now === null, wasTakenBack: true };
  }

  label(label, by) {
    const { phase, item } = this.screen;
    if (phase !== "showing") return;
    this.write = { id: item.id, version: item.version, label, by };
    this.#finishWrite();
  }

  takeBack() {
    if (this.write) this.write.isRegretted = true;
    else if (this.done.length) {
      [this.write, this.#notice] = [{ ...this.done.at(-1), isTakingBack: true }, null];
      this.#finishWrite();
    }
    this.#changed();
  }

  /** Also leaves a notice. */
  skip() {
    const { phase, item } = this.screen;
    if (phase === "notice") this.#notice = null;
    else if (phase === "showing") {
      this.skipped = [...this.skipped, item.id].slice(-MOST_SKIPPED);
      this.#drop(item.id);
    } else return;
    this.#changed();
    if (this.#items.length <= REFILL_AT) this.sync().catch(this.#onError);
  }

  unskip() {
    this.skipped = [];
    return this.sync();
  }

  #drop(id) {
    this.#items = this.#items.filter((item) => item.id !== id);
    this.#unread = this.#unread.filter((each) => each !== id);
    this.#others = null;
  }

  async #finishWrite() {
    if (this.#isWriting) return;
    const { write } = this;
    this.#isWriting = true;
    this.#written.add(write.id);
    this.#changed();
    const timer = setTimeout(() => {
      this.#isSlow = true;
      this.#changed();
    }, SLOW_MS);
    let isSaved = false;
    try {
      if (write.isTakingBack) await untilAnswered(() => this.#takeBack(write));
      else isSaved = await this.#save(write);
      this.write = null;
    } catch (error) {
      if (error.code !== "unauthorized") this.write = null; // Or it goes on after signing in.
      error.message = `${write.isTakingBack ? "Not taken back" : "Not saved"}: ${error.message}`;
      this.#onError(error);
    }
    clearTimeout(timer);
    this.#isWriting = this.#isSlow = false;
    if (isSaved && write.isRegretted) return this.takeBack();
    this.#changed();
    if (!write.isTakingBack) this.sync().catch(() => {}); // The next one is seconds away.
  }

  async #save({ id, version, label, by }) {
    const item = this.#items.find((each) => each.id === id);
    try {
      // The id is in the body, since a browser would take an id such as ".." out of a path.
      await untilAnswered(() =>
        this.#api.postBriefly("/examples", { id, version, label, by }, true),
      );
    } catch (error) {
      if (!["stale", "unknown_id"].includes(error.code) || !this.#onChange) throw error;
      this.#drop(id);
      this.#unread.unshift(id);
      this.#notice = { id, unsaved: label, now: error.code === "stale" ? {} : undefined };
      return false;
    } finally {
      this.#written.add(id);
    }
    this.#drop(id);
    this.#listed?.delete(id);
    this.done = [...this.done, { id, version, label, by }].slice(-MOST_DONE);
    this.last = item ? { ...item, given: label, by } : null;
    this.count += 1;
    return true;
  }

  async #takeBack({ id, version, by }) {
    await this.#api.postBriefly("/review/take-back", { id, version, by }, true);
    if (this.done.at(-1)?.id === id && this.done.at(-1).version === version) {
      this.done = this.done.slice(0, -1);
      this.last = null;
      this.count -= 1;
    }
    await this.sync(id);
  }
}
