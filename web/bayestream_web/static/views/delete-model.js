import { modelApi, refusal } from "../api.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { formDialog, openDialog } from "../parts/dialog.js";
import { outOfReach } from "../parts/out-of-reach.js";
import { field } from "../parts/pieces.js";
import { toast } from "../parts/states.js";
import { forgetQueue } from "./review-queue.js";

export async function deleteModel(model) {
  const api = modelApi(model);
  const { documents } = await api.get("");
  const name = h("input", { required: true, autofocus: true, autocapitalize: "off" });
  async function job() {
    if (name.value.trim() !== model) throw refusal(`type ${model} to delete it`);
    const left = (await api.drop()).get("Out-Of-Reach");
    forgetQueue(model);
    toast(`Deleted ${model}.`);
    if (left) openDialog("modal.lasting", "What is left", outOfReach([left]));
    location.hash = "#/";
  }
  formDialog(
    { title: "Delete the model", verb: "Delete", isDangerous: true, job },
    h(
      "p",
      ["This deletes ", h("strong", model), ` with its ${counted(documents, "example")}`],
      " and every message that waits for it. It cannot be undone.",
    ),
    field("Type its name", name),
  );
}
