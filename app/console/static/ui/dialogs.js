import { call } from "../api.js";
import { fill, h, newId } from "./dom.js";
import { holdFocus } from "./focus.js";
import { changed } from "./regions.js";
import { bringIntoView, busy, button, failure, notice, toast } from "./widgets.js";

/**
 * A modal form. It closes once `submit` has succeeded, unless that gives false, and shows its error otherwise.
 * What has been sent cannot be taken back by closing, so meanwhile Cancel calls `callOff`, or else says so.
 */
export function dialog(title, content, { action, tone = "primary", submit, callOff, dismiss, wide } = {}) {
  const [errors, titleId, restoreFocus] = [h("div"), newId(), holdFocus()];
  const confirm = action && h(`button.${tone}`, action);
  const complain = (error) => {
    if (!element.open) return toast(failure(error));
    fill(errors, failure(error));
    bringIntoView(errors);
  };
  const finish = async () => {
    fill(errors);
    if ((await submit()) !== false) element.close();
  };
  const onsubmit = (event) => {
    event.preventDefault();
    if (confirm) busy(confirm, finish, complain);
  };
  const tooLate = notice(
    "warn",
    "This is under way",
    "It cannot be called off. Press again to close this all the same.",
  );
  const leave = async () => {
    if (!confirm?.ariaBusy || tooLate.isConnected) element.close();
    else if (!(await callOff?.())) fill(errors, tooLate);
  };
  const cancel = button(dismiss ?? (action ? "Cancel" : "Close"), leave);
  const oncancel = (event) => {
    // A file input's cancel event passes by here too.
    if (event.target !== element) return;
    event.preventDefault();
    cancel.click();
  };
  const onclose = () => {
    element.remove();
    restoreFocus();
  };
  const top = h("h2", { id: titleId, tabindex: "-1", autofocus: !action && wide }, h("span", title));
  const form = h("form.stack", { onsubmit }, top, content, errors, h("div.row.end", cancel, confirm));
  const element = h(wide ? "dialog.wide" : "dialog", { "aria-labelledby": titleId, oncancel, onclose }, form);
  document.body.append(element);
  element.showModal();
  return element;
}

/** Whether the user agrees to something that deserves a second thought. */
export const agreed = (title, consequence, action) =>
  new Promise((resolve) => {
    const asking = dialog(title, h("p", consequence), { action, tone: "danger", submit: () => resolve(true) });
    asking.addEventListener("close", () => resolve(false));
  });

/**
 * `consequence(record)` says what deleting the record at `route` does. The record is read as the dialog opens and again
 * as it is confirmed, and if the consequence is another by then the user is asked again.
 */
export async function confirmDeletion({ title, route, consequence, done, patience }) {
  const describe = async () => {
    const record = await call("GET", route);
    return { etag: record.etag, text: h("p", consequence(record)) };
  };
  let shown = await describe();
  const content = h("div.stack", shown.text);
  const submit = async () => {
    const earlier = shown;
    shown = await describe();
    if (shown.text.textContent !== earlier.text.textContent) {
      fill(content, notice("warn", "This has changed meanwhile", "Nothing is deleted yet. Read it again."), shown.text);
      return false;
    }
    await call("DELETE", route, { etag: shown.etag, patience });
    changed(done);
  };
  return dialog(title, content, { action: "Delete", tone: "danger", submit });
}
