// One person's queue of one model, in one tab. The screen and every request follow from `screen`.
//
// A label names the version of the message that is on screen, and the message stays there until the
// server has saved or refused it, and the person has finished with it. Another label for it takes
// the place of the first. If the message changes meanwhile, a notice takes its place, so that no
// key meant for it can land on the next.

import { modelApi, refusal, untilAnswered, untilSaved } from "../api.js";
import { reviewer } from "../caller.js";
import { session } from "../dom.js";
import { digest, isSameLabel, namesIn } from "../format.js";
import { knownName, ownKey } from "../parts/person.js";

const BATCH = 6;
const REFILL_AT = 3;
const SLOW_MS = 1500;
const LINGER_MS = 2000;
const MOST_DONE = 50;
const MOST_SKIPPED = 10000; // as many as the server takes

const queues = new Map();
// A machine's label does not take a message away from the person who is reading it.
function asShown({ text, fields, attributes, given, by, is_machine }, nameOf = String) {
  const label = given == null || is_machine ? null : [namesIn(given).map(nameOf).sort(), by];
  return JSON.stringify([text, fields, attributes, label]);
}

addEventListener("pagehide", () => {
  for (const queue of queues.values()) queue.release();
});

/** It outlives the view, so that a label is seen through wherever the person goes. */
export function queueOf(model, name = "review") {
  const key = ownKey(model, name);
  if (!queues.has(key)) queues.set(key, new ReviewQueue(model, key));
  return queues.get(key);
}

export function forgetQueue(model) {
  for (const key of queues.keys()) if (key.startsWith(`${model}/`)) queues.delete(key);
  session.forget(`${model}/`);
}

class ReviewQueue {
  // These outlive a reload. They hold no text, which might be erased meanwhile.
  // A write is {id, version, shown, label}. One that `isRegretted` is saved and then `isTakingBack`,
  // and after that any `next` label is given.
  write = null;
  done = [];
  skipped = [];
  count = 0;
  #unread = []; // ids that are to join `#items` once the server has told how they stand

  by = knownName();
  last = null; // how the latest of `done` stands: undefined if it is gone
  #items = [];
  #labelled = null; // the item that stays on screen while it is written to, or is in use
  #checklist = null;
  #notice = null;
  #others = null; // how many others hold, once nothing more is to be had
  #isSlow = false;
  #isWriting = false;
  #lingering = null; // a timer
  #written = new Set(); // ids that a reply under way is too old to speak of
  #syncing = Promise.resolve();
  #api;
  #key;
  #desk = null;
  #onError = null;

  constructor(model, key) {
    [this.#api, this.#key] = [modelApi(model), key];
    const { ids = [], ...kept } = session.get(this.#key) ?? {};
    Object.assign(this, kept);
    this.#unread = ids;
  }

  get screen() {
    const [{ write }, isSlow] = [this, this.#isSlow];
    if (write?.isTakingBack && write.next == null) return { phase: "takingBack", isSlow };
    if (write) return { phase: "saving", item: this.#labelled, isSlow };
    if (this.#notice) return { phase: "notice", notice: this.#notice };
    if (this.#labelled) return { phase: "saved", item: this.#labelled };
    if (this.#items.length) return { phase: "showing", item: this.#items[0] };
    return this.#others == null ? { phase: "finding" } : { phase: "idle", others: this.#others };
  }

  #ids = () => [...this.#unread, ...this.#items.map((item) => item.id)];

  through(checklist) {
    this.#checklist = checklist;
    [this.#unread, this.#items] = [[], []];
    return this;
  }

  #isDue = (message) =>
    message && (this.#checklist?.isDue(message) ?? (message.is_waiting || message.is_machine));

  #changed() {
    const { write, done, skipped, count } = this;
    session.set(this.#key, { write, done, skipped, count, ids: this.#ids() });
    this.#desk?.draw();
  }

  /** The desk has `draw`, `onError`, the known `labels`, and `isInUse` for what is being typed. */
  async open(signal, desk) {
    [this.#desk, this.#onError] = [desk, desk.onError];
    [this.#unread, this.#items] = [this.#ids(), []];
    this.last = this.#labelled = this.#notice = this.#others = null;
    signal.addEventListener("abort", () => {
      this.#desk = null;
      this.#syncing = this.#syncing.then(() => this.#desk || this.release());
    });
    this.#changed();
    if (this.write) this.#finishWrites();
    else await this.sync();
  }

  release() {
    if (this.#desk || this.#ids().length)
      return this.#api.postBriefly("/review/reserve", { reviewer }, true).catch(() => {});
  }

  /** Renews the reservations, learns what has become of the messages, and gets more. */
  sync(takenBack) {
    const result = this.#syncing.then(() => this.#sync(takenBack));
    this.#syncing = result.catch(() => {});
    return result;
  }

  async #sync(takenBack) {
    if (!this.#desk) return;
    const checklist = this.#checklist;
    const wanted = this.#ids().length > REFILL_AT ? 0 : BATCH;
    const untried = checklist?.untried(wanted, new Set([...this.#ids(), ...this.skipped])) ?? [];
    this.#unread.push(...untried);
    if (checklist && !this.#ids().length) this.#unread.push(...checklist.toTryAgain());
    const last = this.done.at(-1);
    const ids = [...new Set([takenBack, ...this.#ids(), last?.id].filter(Boolean))];
    const more = checklist ? 0 : wanted;
    const skip = more ? this.skipped : [];
    this.#written = new Set([takenBack ? null : this.write?.id]);
    const [reply] = await Promise.all([
      this.#api.postBriefly("/review/reserve", { reviewer, ids, more, skip }),
      this.#desk.labels.refresh(),
    ]);

    const found = new Map(reply.messages.map((each) => [each.id, each]));
    const free = (id) => (reply.taken.includes(id) ? null : found.get(id));
    const isTold = (id) => ids.includes(id) && !this.#written.has(id);
    if (this.#notice && isTold(this.#notice.id))
      this.#notice = { ...this.#notice, now: found.get(this.#notice.id) };
    this.#renewItems(isTold, free, found);
    const arrived = this.#unread.filter(isTold);
    for (const id of arrived) checklist?.hear(id, found.get(id), free(id) === null);
    this.#unread = this.#unread.filter((id) => !isTold(id));
    const fresh = reply.messages.filter(({ id }) => !ids.includes(id) && !this.#written.has(id));
    this.#items.push(...arrived.map(free).filter(this.#isDue), ...fresh);
    if (takenBack) this.#bringBack(takenBack, free(takenBack));
    if (last && last === this.done.at(-1)) this.last = found.get(last.id);
    if (this.screen.phase === "saved" && this.last === undefined)
      [this.#notice, this.#labelled] = [{ id: this.#labelled.id }, null];
    const hasRunOut = wanted && !fresh.length && !untried.length;
    this.#others = hasRunOut ? (checklist?.withOthers ?? reply.with_others) : null;
    this.#changed();
    if (this.#others == null && !this.#items.length) await this.#sync();
  }

  /** The message on screen keeps its keys. The others get what the latest labels taught. */
  #renewItems(isTold, free, found) {
    const { item: shown } = this.screen;
    const nameOf = this.#desk?.labels.currentName;
    this.#items = this.#items.flatMap((item) => {
      if (!isTold(item.id)) return [item];
      const now = free(item.id);
      const isSame = now && asShown(now, nameOf) === asShown(item, nameOf);
      if (isSame) return [item === shown ? Object.assign(item, { version: now.version }) : now];
      if (item === shown)
        this.#notice = { id: item.id, now: found.get(item.id), isTaken: now === null };
      this.#checklist?.hear(item.id, found.get(item.id), now === null);
      return this.#isDue(now) ? [now] : [];
    });
  }

  #bringBack(id, now) {
    this.#drop(id);
    if (now) this.#checklist?.restore(now);
    if (now) this.#items.unshift(now);
    else this.#notice = { id, isTaken: now === null, wasTakenBack: true };
  }

  /** For the message on screen, which there must be. */
  label(label) {
    const [{ phase, item }, { write }] = [this.screen, this];
    if (phase === "showing") {
      this.write = { id: item.id, version: item.version, shown: digest(asShown(item)), label };
      this.#labelled = item;
    } else if (phase === "saving") {
      write.isRegretted = write.isTakingBack || !isSameLabel(label, write.label);
      write.next = write.isRegretted ? label : null;
    } else if (isSameLabel(label, this.done.at(-1).label)) {
      return this.#lingering ? this.#linger() : this.skip();
    } else this.write = { ...this.done.at(-1), isTakingBack: true, next: label };
    this.#finishWrites();
  }

  takeBack() {
    if (this.write) Object.assign(this.write, { isRegretted: true, next: null });
    else if (this.done.length) this.write = { ...this.done.at(-1), isTakingBack: true };
    else return;
    this.#notice = null;
    this.#finishWrites();
  }

  /** Also leaves a notice, or a message that is saved. */
  skip() {
    const { phase, item } = this.screen;
    if (phase === "showing") {
      this.skipped = [...this.skipped, item.id].slice(-MOST_SKIPPED);
      this.#drop(item.id);
    } else if (["notice", "saved"].includes(phase)) this.#notice = this.#labelled = null;
    else return;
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

  async #finishWrites() {
    if (this.#isWriting) return this.#changed();
    this.#isWriting = true;
    const timer = setTimeout(() => {
      this.#isSlow = true;
      this.#changed();
    }, SLOW_MS);
    let write;
    while (this.write) {
      write = this.write;
      this.#written.add(write.id);
      this.#changed();
      const step = write.isTakingBack ? this.#takeBack(write) : this.#save(write);
      this.write = await step.catch((error) => this.#afterFailure(write, error));
    }
    clearTimeout(timer);
    const wasSlow = this.#isSlow;
    this.#isWriting = this.#isSlow = false;
    const isSaved = this.done.at(-1)?.id === write.id && this.done.at(-1).version === write.version;
    if (!(isSaved && (wasSlow || this.#desk?.isInUse()))) this.#labelled = null;
    else if (wasSlow) this.#linger();
    this.#changed();
    if (!write.isTakingBack) this.sync().catch(() => {}); // The next one is seconds away.
  }

  /** Who has waited may be giving the label again, and must first see that it is saved. */
  #linger() {
    const item = this.#labelled;
    clearTimeout(this.#lingering);
    this.#lingering = setTimeout(() => {
      this.#lingering = null;
      const isLeftAlone = this.screen.phase === "saved" && !this.#desk?.isInUse();
      if (isLeftAlone && this.#labelled === item) this.skip();
    }, LINGER_MS);
  }

  #post = (path, body) => untilSaved(() => this.#api.postBriefly(path, body, true));

  // Each of these gives the write that follows it, or null.

  #afterFailure({ id, version, shown, isTakingBack, next }, error) {
    if (!isTakingBack && next != null) return { id, version, shown, label: next };
    error.message = `${isTakingBack ? "Not taken back" : "Not saved"}: ${error.message}`;
    this.#onError(error);
    return null;
  }

  async #save(write) {
    const { id, version, shown, label, insteadOf } = write;
    try {
      // The id is in the body, since a browser would take an id such as ".." out of a path.
      await this.#post("/examples", { id, version, label, by: this.by });
    } catch (error) {
      if (!["stale", "unknown_id"].includes(error.code) || !this.#desk) throw error;
      this.#refuse(write.id, write.next ?? label, error.code === "stale" ? {} : undefined);
      return null;
    } finally {
      this.#written.add(id);
    }
    this.#drop(id);
    this.#checklist?.remove(id);
    this.#desk?.labels.add(label);
    this.done = [...this.done, { id, version, shown, label, insteadOf }].slice(-MOST_DONE);
    this.last = this.#labelled && { ...this.#labelled, given: label, by: this.by };
    this.count += 1;
    return write.isRegretted ? { ...write, isTakingBack: true } : null;
  }

  /** `now` is how the message stands, as far as that is known. */
  #refuse(id, unsaved, now) {
    this.#drop(id);
    this.#unread.unshift(id);
    this.#notice = { id, unsaved, now };
  }

  async #takeBack(write) {
    const { id, version, shown } = write;
    await this.#post("/review/take-back", { id, version, by: this.by });
    if (this.done.at(-1)?.id === id && this.done.at(-1).version === version) {
      this.done = this.done.slice(0, -1);
      this.last = null;
      this.count -= 1;
    }
    const [now] = write.next == null ? [] : await this.#post("/messages", { ids: [id] });
    if (write.next == null) {
      await untilAnswered(() => this.sync(id));
      return null;
    }
    if (!now || digest(asShown(now)) !== shown) {
      if (!this.#desk) this.#onError(refusal("Not saved: the message has changed meanwhile"));
      this.#refuse(id, write.next, now);
      return null;
    }
    if (this.#labelled)
      this.#bringBack(id, Object.assign(this.#labelled, { version: now.version }));
    return { id, version: now.version, shown, label: write.next, insteadOf: write.label };
  }
}
