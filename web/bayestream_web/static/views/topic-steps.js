// The groups that this person has labelled in this tab, so that their Undo outlasts the view.

import { modelApi, untilSaved } from "../api.js";
import { session } from "../dom.js";
import { knownName, ownKey } from "../parts/person.js";

const MOST_KEPT = 10;

const replies = new Map(); // to the latest request, by its key

/** A step is {label, group, labelled, skipped}, newest first. It holds no text. */
export function stepsOf(model) {
  const [api, by] = [modelApi(model), knownName()];
  const [doneKey, underWayKey] = ["topics", "topic under way"].map((each) => ownKey(model, each));
  const all = () => session.get(doneKey) ?? [];
  const allBut = ({ group }) => all().filter((each) => each.group !== group);

  /** The server knows a request that comes again, so a lost reply changes nothing. */
  async function send(ids, label) {
    session.set(underWayKey, { ids, label });
    const sent = untilSaved(() => api.post("/topics/label", { ids, label, by }));
    const { group, labelled, skipped } = await sent.finally(() => session.set(underWayKey, null));
    const step = { label, group, labelled, skipped: skipped.length };
    if (labelled) session.set(doneKey, [step, ...allBut(step)].slice(0, MOST_KEPT));
    return step;
  }

  function give(ids, label) {
    replies.set(underWayKey, send(ids, label));
    return replies.get(underWayKey);
  }

  /** One whose reply had not come when the person reloaded the page, or left the view. */
  async function finish() {
    const { ids, label } = session.get(underWayKey) ?? {};
    if (ids) await (replies.get(underWayKey) ?? give(ids, label));
  }

  async function undo(step) {
    await untilSaved(() => api.post("/undo", { group: step.group, undone_by: by }));
    session.set(doneKey, allBut(step));
  }

  return { all, give, finish, undo };
}
