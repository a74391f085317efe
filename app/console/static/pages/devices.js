// The list of devices.

import { call, path } from "../api.js";
import { tick } from "../ui/controls.js";
import { confirmDeletion, dialog } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { Fields } from "../ui/forms.js";
import { pagedTable } from "../ui/tables.js";
import { badge, button, card, empty, heading, rowButton } from "../ui/widgets.js";
import { score } from "../words/numbers.js";
import { moment } from "../words/times.js";
import { showAttempts } from "./attempts.js";
import { addDevice, editDevice } from "./device.js";
import { reveal } from "./keys.js";

function scores({ activity: { drift } }) {
  if (!drift) return h("span.muted", "Too few yet");
  const verdict = drift.drifting ? badge("Drifting", "warn") : badge("Steady", "good");
  return [verdict, ` ${score(drift.recent_score)}, usually ${score(drift.usual_score)}`];
}

function makeKey({ name }) {
  const fields = new Fields({ card: { ...tick(), label: "The door must read a card too" } });
  const submit = async () => {
    const json = { name, role: fields.read().card ? "verify" : "door", device: name };
    reveal(await call("POST", "keys", { json }));
  };
  const about = "It is bound to this device: held to its gallery, groups and zone, and unable to pose as another.";
  dialog(`New key for ${name}`, [h("p", about), fields.shown()], { action: "Create", submit });
}

const remove = ({ name }) =>
  confirmDeletion({
    title: "Delete this device?",
    route: path`devices/${name}`,
    consequence: () => `This revokes the keys that are bound to ${name}, so it opens for nobody.`,
    done: `Deleted ${name}.`,
  });

export function devicesPage(session) {
  const why = async ({ name, gallery }) =>
    showAttempts(session, await call("GET", path`galleries/${gallery}`), { device_id: name });
  const columns = {
    Device: (each) => h("strong", each.name),
    Gallery: (each) => each.gallery,
    Admits: ({ groups }) => (groups ? groups.join(", ") || "Nobody" : "Everybody"),
    "Last seen": ({ activity }) => (activity.last_seen_at ? moment(activity.last_seen_at) : "Never"),
    Refused: ({ activity }) => `${activity.refused} of ${activity.attempts}`,
    Scores: scores,
    "": (each) => [
      rowButton("Why refused?", `Why were people refused at ${each.name}?`, () => why(each)),
      !session.key.galleries && rowButton("New key", `New key for ${each.name}`, () => makeKey(each)),
      rowButton("Settings", `Settings of ${each.name}`, () => editDevice(each)),
      rowButton("Delete", `Delete ${each.name}`, () => remove(each)),
    ],
  };
  const whenEmpty = () => empty("No devices", "Register each door, and give it a key of its own.");
  const add = button("New device", () => addDevice(session), { tone: "primary" });
  return [
    heading("Devices", "Whom each door admits, its camera and zone, and what it has seen lately.", add),
    card(null, pagedTable("devices", columns, { whenEmpty })),
  ];
}
