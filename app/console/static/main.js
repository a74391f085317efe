// Signs in, and then shows the frame.

import { signIn, signedIn, wasRevoked } from "./api.js";
import { brand, frame } from "./frame.js";
import { secret } from "./ui/controls.js";
import { fill, h } from "./ui/dom.js";
import { field } from "./ui/forms.js";
import { show } from "./ui/regions.js";
import { busy, failure, notice } from "./ui/widgets.js";

const app = document.getElementById("app");

function signInForm() {
  const [key, submit] = [secret(), h("button.primary", "Sign in")];
  const revoked = "The service no longer takes your key: it has been revoked. Ask an admin for a new one.";
  const errors = h("div", wasRevoked() && notice("warn", "You were signed out", revoked));
  const enter = async () => {
    await signIn(key.read());
    await start();
  };
  const onsubmit = (event) => {
    event.preventDefault();
    busy(submit, enter, (error) => fill(errors, failure(error)));
  };
  const hint = "The first one is in the file that the service names as it starts. It is kept until this tab closes.";
  const about = [h("h1", brand()), h("p.muted", "Recognises people from 3D face scans.")];
  return h("main.sign-in", h("form.card", { onsubmit }, about, field("API key", key.input, hint), errors, submit));
}

async function start() {
  await show(app, signedIn() ? frame : signInForm);
  app.querySelector(".sign-in input")?.focus();
}

// A file dropped beside a drop zone would replace the console.
for (const type of ["dragover", "drop"]) window.addEventListener(type, (event) => event.preventDefault());
start();
