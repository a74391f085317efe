// Finding whose scan it is, and the second thoughts that an enrolment may deserve.

import { call, listed, path } from "../api.js";
import { agreed } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { button, naming, note, person } from "../ui/widgets.js";
import { enrol } from "./scan-results.js";
import { routeOf } from "./subject.js";

const MOST_SUGGESTIONS = 4;

const alike = async (gallery, q) =>
  (await listed(path`galleries/${gallery.name}/subjects`, { q }, MOST_SUGGESTIONS)).items;

/** Finds the id from part of a name, and shows whose a typed id is. */
export async function suggestions(gallery, input) {
  const typed = input.value.trim();
  if (!typed) return note("Type an id, or part of a name to look it up.");
  const choose = ({ subject_id }) => {
    input.value = subject_id;
    input.dispatchEvent(new Event("input", { bubbles: true }));
    input.focus();
  };
  const found = await alike(gallery, typed);
  if (!found.length) return note("Nobody has this id yet. Enrol adds a new subject.");
  return found.map((each) => button(h("span", person(each)), () => choose(each), { tone: "chip" }));
}

/** Enrolling half a name would make a second subject, with none of the first one's dates, to let a leaver in. */
async function isMeant(gallery, { subject_id }) {
  try {
    return await call("GET", routeOf(gallery, { subject_id }));
  } catch (error) {
    if (error.code !== "unknown_subject") throw error;
  }
  const [other] = await alike(gallery, subject_id);
  if (!other) return true;
  const question = naming`Nobody has the id ${subject_id}. If you mean ${person(other)}, cancel and choose them.`;
  return agreed("Add a new subject?", question, "Add and enrol");
}

function consequenceOfForcing({ code, members }, id) {
  if (code === "sample_mismatch")
    return naming`If this face is unlike the earlier samples of ${id}, it is kept as another appearance, and either face is accepted as them. If it is someone else's, that person gets in too.`;
  if (code === "duplicate_face")
    return naming`This face will be enrolled both as ${members.subject_id} and as ${id}. Verify may then accept it as either, and Identify may name the wrong one.`;
}

/** `run(work, remedy)` shows the result. */
export function startEnrolling({ may, gallery, run }, claim) {
  const again = (more) =>
    run(
      () => enrol(gallery, { ...claim, ...more }),
      (error) => remedy(error, more),
    );
  const remedy = (error, earlier) => {
    if (error.code === "subject_erased")
      return button("Enrol them again", () => again({ ...earlier, restore_erased: true }));
    const consequence = consequenceOfForcing(error, claim.subject_id);
    const force = async () => {
      const undoing = " Activity records the override. Deleting the sample undoes it.";
      if (await agreed("Enrol anyway?", [consequence, undoing], "Enrol anyway"))
        await again({ ...earlier, force: true });
    };
    return may() && consequence && button("Override…", force);
  };
  return run(async () => (await isMeant(gallery, claim)) && enrol(gallery, claim), remedy);
}
