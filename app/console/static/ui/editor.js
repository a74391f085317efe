// Editing a record that a colleague may be editing too, by a three-way merge of its fields.

import { call } from "../api.js";
import { said } from "../words/fields.js";
import { button, naming, notice } from "./widgets.js";

const MOST_TRIES = 5;
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

export class Editor {
  #base;
  #conflicts = new Map();

  /**
   * `valuesOf(record)` gives the fields' values, where they are not simply its members.
   * `patch(changes, etag)` sends them, where that takes more than a PATCH. It gives false if the user backs out.
   */
  constructor(route, record, fields, { valuesOf = (members) => members, patch } = {}) {
    patch ??= (json, etag) => call("PATCH", route, { json, etag });
    Object.assign(this, { route, fields, valuesOf, patch });
    this.#base = record;
    fields.write(valuesOf(record));
  }

  changes() {
    const before = this.valuesOf(this.#base);
    return Object.fromEntries(Object.entries(this.fields.read()).filter(([name, value]) => !same(value, before[name])));
  }

  /** Sends what the user has changed. False if they have something to settle first. */
  async save() {
    for (let tries = 1; !this.#conflicts.size; tries++) {
      const changes = this.changes();
      if (!Object.keys(changes).length) return true;
      try {
        return (await this.patch(changes, this.#base.etag)) !== false;
      } catch (error) {
        if (error.code !== "stale_write" || tries === MOST_TRIES) throw error;
        this.catchUp(await call("GET", this.route));
      }
    }
    const [first] = this.#conflicts.values();
    first.closest("details")?.setAttribute("open", "");
    first.focus();
    return false;
  }

  /** Takes in a later reading of the record. */
  catchUp(latest) {
    const [before, theirs, mine] = [this.valuesOf(this.#base), this.valuesOf(latest), this.changes()];
    this.#base = latest;
    for (const name of Object.keys(this.fields.controls)) {
      if (same(theirs[name], before[name])) continue;
      if (!(name in mine)) this.fields.write({ [name]: theirs[name] });
      else if (!same(mine[name], theirs[name])) this.#ask(name, theirs[name], mine[name]);
    }
  }

  #ask(name, theirs, mine) {
    const settle = (values) => {
      this.fields.write(values);
      this.#conflicts.delete(name);
      question.remove();
      this.fields.controls[name].input.focus();
    };
    const question = notice(
      "warn",
      "Someone else has just changed this",
      naming`Theirs: ${said(name, theirs)}. Yours: ${said(name, mine)}. Choose, then save again.`,
      button("Keep mine", () => settle({})),
      button("Use theirs", () => settle({ [name]: theirs })),
    );
    this.#conflicts.get(name)?.remove();
    this.#conflicts.set(name, Object.assign(question, { role: "alert", tabIndex: -1 }));
    this.fields.rows[name].append(question);
  }
}
