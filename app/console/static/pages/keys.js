import { call, everything, path } from "../api.js";
import { choice, optionalChoice, text, tick } from "../ui/controls.js";
import { dialog } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { Fields, field, secretToCopy } from "../ui/forms.js";
import { changed, refresh } from "../ui/regions.js";
import { pagedTable } from "../ui/tables.js";
import { badge, button, card, heading, note, rowButton } from "../ui/widgets.js";
import { moment } from "../words/times.js";

const ROLES = {
  door: "verifies and identifies, and sees no scores",
  verify: "only verifies, for a door that must read a card, and sees no scores",
  match: "verifies and identifies, with scores",
  enroll: "enrols and manages subjects, for reception and HR",
  metrics: "reads the metrics",
  admin: "does everything",
};

export function reveal({ key }) {
  dialog("Copy the key now", secretToCopy("New key", key, "It is shown this once. Nasion keeps only its hash."));
}

async function create(galleries) {
  const devices = (await everything("devices")).map(({ name }) => name);
  const fields = new Fields({
    name: text({ required: true, placeholder: "front-door" }),
    role: choice(Object.keys(ROLES), (role) => `${role}: ${ROLES[role]}`),
    device: {
      ...optionalChoice("None", devices),
      label: "Bind it to a device",
      hint: "For a door or verify key. Only a bound key is held to a device's groups and zone.",
    },
  });
  const ticks = galleries.map(({ name }) => ({ name, ...tick() }));
  const limits = h(
    "fieldset",
    h("legend", "Limit it to these galleries"),
    ticks.map(({ name, input }) => field(name, input)),
    note("With none ticked, it may use them all."),
  );
  const submit = async () => {
    const ticked = ticks.filter(({ read }) => read()).map(({ name }) => name);
    reveal(await call("POST", "keys", { json: { ...fields.read(), galleries: ticked.length ? ticked : null } }));
    refresh();
  };
  dialog("New key", [fields.shown(), limits], { action: "Create", submit });
}

function revoke({ id, name }, own) {
  const consequence = ["Whatever uses ", h("bdi", name), " is refused from its next request on."];
  const submit = async () => {
    await call("DELETE", path`keys/${id}`);
    changed(`Revoked ${name}.`);
  };
  const content = h("p", consequence, id === own.id && " That includes you.");
  dialog("Revoke this key?", content, { action: "Revoke", tone: "danger", submit });
}

export function keysPage({ key: own, galleries }) {
  const columns = {
    Name: (each) => [h("strong", each.name), " ", each.id === own.id && badge("This one", "good")],
    Role: (each) => each.role,
    Galleries: (each) => each.galleries?.join(", ") ?? "All",
    Device: (each) => each.device,
    Id: (each) => h("code", each.id),
    Created: (each) => moment(each.created_at),
    "": (each) => rowButton("Revoke", `Revoke ${each.name}`, () => revoke(each, own)),
  };
  const add = button("New key", () => create(galleries), { tone: "primary" });
  const list = pagedTable("keys", columns);
  return [heading("Keys", "Give each door its own, bound to its device.", add), card(null, list)];
}
