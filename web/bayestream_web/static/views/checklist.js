// Given examples for a queue to go through, in place of what the server would choose.

const MOST_ASKED_AGAIN = 50;

export class Checklist {
  #versions; // of each id that is still to come
  #withOthers = new Set();

  constructor(examples) {
    this.#versions = new Map(examples.map(({ id, version }) => [id, version]));
  }

  has = (id) => this.#versions.has(id);

  /** One that has changed is no longer what was listed. */
  isDue = (message) => this.#versions.get(message.id) === message.version;

  get withOthers() {
    return this.#withOthers.size;
  }

  /** The next ids that nobody is known to hold. */
  untried(count, passed) {
    const isFree = (id) => !passed.has(id) && !this.#withOthers.has(id);
    return [...this.#versions.keys()].filter(isFree).slice(0, count);
  }

  /** Colleagues may have labelled these by now, or left them. */
  toTryAgain = () => [...this.#withOthers].slice(0, MOST_ASKED_AGAIN);

  /** `message` is what the server has for this id, if anything. */
  hear(id, message, isTaken) {
    if (!message || !this.isDue(message)) this.remove(id);
    else this.#withOthers[isTaken ? "add" : "delete"](id);
  }

  restore({ id, version }) {
    this.#versions.set(id, version);
  }

  remove(id) {
    this.#versions.delete(id);
    this.#withOthers.delete(id);
  }
}
