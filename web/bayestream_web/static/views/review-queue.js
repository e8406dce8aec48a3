// The messages in one reviewer's hands. Labels are saved in the background, in order.
//
// Asking for more gives up a reviewer's reservations. So a tab asks under two names in turn: the
// batch under one stays reserved while the next is fetched under the other.

import { randomId, session } from "../dom.js";

const BATCH = 6;
const REFILL_AT = 4;
const FRESH_MS = 4 * 60000; // A reservation lasts five minutes.
const MOST_REMEMBERED = 50;

export class ReviewQueue {
  #api;
  #key;
  #onChange;
  #writes = Promise.resolve();
  #fetching = null;

  constructor(page, onChange) {
    this.#api = page.api;
    this.#key = `review ${page.model}`;
    this.#onChange = onChange;
    const fresh = { tab: randomId(), turn: 0, items: [], skipped: [], done: [], count: 0 };
    this.state = session.get(this.#key) ?? fresh;
    this.state.isExhausted = false;
    this.#dropStale();
  }

  get current() {
    return this.state.items[0];
  }

  #dropStale() {
    this.state.items = this.state.items.filter((item) => Date.now() - item.since < FRESH_MS);
  }

  #changed() {
    session.set(this.#key, this.state);
    this.#onChange();
  }

  #inOrder(job) {
    const result = this.#writes.then(job);
    this.#writes = result.catch(() => {});
    return result;
  }

  async #fetch() {
    const { state } = this;
    const turn = 1 - (state.items.findLast((item) => item.turn != null)?.turn ?? state.turn);
    if (state.items.some((item) => item.turn === turn)) return;
    const before = state.items.map((item) => item.id); // Some may be labelled before the reply.
    await this.#writes;
    const found = await this.#api.get("/review", {
      limit: BATCH,
      reviewer: `${state.tab}-${turn}`,
      skip: state.skipped,
    });
    const held = new Set([...before, ...state.items.map((item) => item.id), ...state.skipped]);
    state.items.push(
      ...found
        .filter(({ id }) => !held.has(id))
        .map((item) => ({ ...item, turn, since: Date.now() })),
    );
    state.turn = turn;
    state.isExhausted = found.length < BATCH;
  }

  async refill() {
    this.#dropStale();
    if (this.state.items.length > REFILL_AT) return;
    try {
      await (this.#fetching ??= this.#fetch());
    } finally {
      this.#fetching = null;
      this.#changed();
    }
  }

  /** The next message gets what the last label taught. The one in sight keeps its keys. */
  async #rethinkNext() {
    const next = this.state.items[1];
    if (!next) return;
    const { fields, attributes, text } = next;
    const answer = await this.#api.post(
      "/predict",
      { text, document_parts: { fields, attributes } },
      { top: 9 },
    );
    if (next !== this.current) next.probabilities = answer.probabilities;
  }

  async label(label, by) {
    const { state } = this;
    const given = { item: state.items.shift(), label, by };
    state.done = [...state.done, given].slice(-MOST_REMEMBERED);
    state.count += 1;
    this.#changed();
    try {
      await this.#inOrder(() => this.#api.label(given.item.id, label, by));
    } catch (error) {
      this.#forget(given, error.code !== "unknown_id");
      throw error;
    }
    await this.#rethinkNext();
  }

  #forget(given, offerAgain) {
    const { state } = this;
    if (!state.done.includes(given)) return;
    state.done = state.done.filter((each) => each !== given);
    state.count -= 1;
    if (offerAgain) state.items.unshift({ ...given.item, turn: null, since: Date.now() });
    this.#changed();
  }

  skip() {
    this.state.skipped = [...this.state.skipped, this.state.items.shift().id].slice(
      -MOST_REMEMBERED,
    );
    this.#changed();
  }

  async unskip() {
    this.state.skipped = [];
    await this.refill();
    await this.refill(); // Under the other name, which may hold some of them.
  }

  takeBack() {
    return this.#inOrder(async () => {
      const given = this.state.done.at(-1);
      if (!given) return;
      const {
        by,
        item: { id },
      } = given;
      // The time is the server's own, since this machine's clock may differ.
      const mine = (await this.#api.get("/history", { id })).findLast((each) => each.by === by);
      if (mine) await this.#api.post("/undo", { since: mine.time, by, ids: [id], undone_by: by });
      this.#forget(given, true);
    });
  }
}
