// Moving a gallery to another installation, as an encrypted file.

import { LONG, call, download, path } from "../api.js";
import { code, file, secret, text } from "../ui/controls.js";
import { dialog } from "../ui/dialogs.js";
import { fill, h } from "../ui/dom.js";
import { Fields, secretToCopy } from "../ui/forms.js";
import { refresh } from "../ui/regions.js";
import { facts, loading, notice } from "../ui/widgets.js";
import { count, whole } from "../words/numbers.js";

// 32 characters, so that a random byte favours none. 30 of them are 150 bits.
const ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz";

function newPassphrase() {
  const characters = [...crypto.getRandomValues(new Uint8Array(30))].map((byte) => ALPHABET[byte % ALPHABET.length]);
  return characters.join("").match(/.{5}/g).join("-");
}

async function waitingIn(element, work) {
  fill(element, loading("A large gallery takes minutes. Keep this page open."));
  return work.finally(() => fill(element));
}

export function exportGallery({ name }) {
  const [passphrase, status] = [newPassphrase(), h("div")];
  const submit = async () => {
    await waitingIn(status, download(`${name}.gallery`, "POST", path`galleries/${name}/export`, { passphrase }));
    fill(status, notice("good", "The file is in your downloads", "Copy the passphrase before you close this."));
    return false;
  };
  const content = [
    h("p", "The file holds everybody's face and cards, and the devices. Keys and Activity stay here."),
    secretToCopy(
      "Passphrase",
      passphrase,
      "The file opens only with this. Nasion does not keep it. Send the two apart.",
    ),
    status,
  ];
  dialog(`Export ${name}`, content, { action: "Export", dismiss: "Close", submit });
}

export function importGallery() {
  const fields = new Fields({
    file: { ...file(), label: "Exported file" },
    passphrase: secret(),
    name: { ...text({ maxlength: 64 }), hint: "Leave it empty to keep the name that it had." },
    model: { ...code(), hint: "Only if its own is not installed here. Then try fusion." },
    device_prefix: code({ maxlength: 63 }),
  });
  const status = h("div");
  const submit = async () => {
    const { file, passphrase, ...query } = fields.read();
    report(await waitingIn(status, call("POST", "galleries/import", { file, passphrase, query, patience: LONG })));
    refresh();
  };
  dialog("Import a gallery", [fields.shown(), status], { action: "Import", submit });
}

function report({ gallery, model, same_model, calibration, subjects, samples, unusable_samples, damaged, devices }) {
  const warnings = [
    devices.length > 0 && `Keys do not travel. Under Devices, make a new one for ${devices.join(", ")}.`,
    !same_model && `The model here, ${model}, is not the one that it had, so scores differ.`,
    calibration === "dropped" && "The error rates that were measured on it are dropped.",
    unusable_samples > 0 && `The model can make nothing of ${count(unusable_samples, "sample")}.`,
    damaged > 0 &&
      `The export had to leave out ${count(damaged, "damaged sample or card", "damaged samples or cards")}.`,
  ];
  const figures = facts([
    ["Subjects", whole(subjects)],
    ["Samples", whole(samples)],
  ]);
  dialog(`Imported ${gallery}`, [figures, warnings.map((warning) => warning && h("div.notice.warn", warning))]);
}
