// The header, and under it the page that the address names.

import { call, everything, signOut } from "./api.js";
import { EXAMPLES_GALLERY } from "./examples.js";
import { accuracyPage } from "./pages/accuracy.js";
import { activityPage } from "./pages/activity.js";
import { devicesPage } from "./pages/devices.js";
import { galleriesPage } from "./pages/galleries.js";
import { keysPage } from "./pages/keys.js";
import { refusalsPage } from "./pages/refusals.js";
import { rosterPage } from "./pages/roster.js";
import { scanPage } from "./pages/scan.js";
import { subjectsPage } from "./pages/subjects.js";
import { fill, h } from "./ui/dom.js";
import { field } from "./ui/forms.js";
import { region, show } from "./ui/regions.js";
import { button, empty, notice } from "./ui/widgets.js";

const GALLERY = "nasion.gallery";
const PAGES = {
  scan: { title: "Scan", draw: scanPage, roles: ["enroll", "match"], inGallery: true },
  subjects: { title: "Subjects", draw: subjectsPage, roles: ["enroll"], inGallery: true },
  roster: { title: "Roster", draw: rosterPage, roles: ["enroll"], inGallery: true },
  refusals: { title: "Refusals", draw: refusalsPage, roles: ["enroll"], inGallery: true },
  accuracy: { title: "Accuracy", draw: accuracyPage, roles: ["enroll", "match"], inGallery: true },
  galleries: { title: "Galleries", draw: galleriesPage, roles: ["enroll", "match"] },
  devices: { title: "Devices", draw: devicesPage, roles: [] },
  activity: { title: "Activity", draw: activityPage, roles: [] },
  keys: { title: "Keys", draw: keysPage, roles: [], everywhere: true },
};

export const brand = () => h("span.brand", h("img", { src: "console/icon.svg", alt: "" }), "Nasion");

/** Only the user changes the gallery: if theirs has gone, no other takes its place. */
function chosenAmong(galleries) {
  const named = (wanted) => galleries.find(({ name }) => name === wanted);
  const first = named("default") ?? galleries.find(({ name }) => name !== EXAMPLES_GALLERY) ?? galleries[0];
  if (first && !sessionStorage.getItem(GALLERY)) sessionStorage.setItem(GALLERY, first.name);
  return named(sessionStorage.getItem(GALLERY));
}

function pageOf(page, session) {
  const { gallery, galleries } = session;
  if (!page.inGallery) return page.draw(session);
  if (!galleries.length) return empty("This key has no gallery", "Those that it is limited to do not exist yet.");
  if (!gallery) return empty("Choose a gallery", "The one that you were using has been deleted.");
  const warning = "Anyone can pass as its subjects. For real people, choose another gallery above.";
  return [
    gallery.name === EXAMPLES_GALLERY && notice("warn", "This gallery is for the examples", warning),
    page.draw(session),
  ];
}

export async function frame() {
  const key = await call("GET", "whoami");
  const may = (...roles) => ["admin", ...roles].includes(key.role);
  const pages = Object.entries(PAGES).filter(([, page]) => may(...page.roles) && !(page.everywhere && key.galleries));
  const leave = button("Sign out", signOut, { tone: "quiet" });
  if (!pages.length) {
    const useless = empty(`A ${key.role} key is for machines`, "Sign in with an admin, enroll or match key.");
    return h("main.sign-in", h("div.card", useless, h("div.more", leave)));
  }
  const main = region("main.stack");
  const links = pages.map(([name, { title }]) => h("a", { href: `#${name}` }, title));
  const onchange = () => {
    sessionStorage.setItem(GALLERY, picker.value);
    draw();
  };
  const picker = h("select", { onchange });
  const pickerField = field("Gallery", picker);

  function draw() {
    const [name, page] = pages.find(([each]) => location.hash === `#${each}`) ?? pages[0];
    document.title = `${page.title} · Nasion`;
    for (const link of links) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
    pickerField.hidden = !page.inGallery;
    const make = async () => {
      const galleries = await everything("galleries");
      const gallery = chosenAmong(galleries);
      const options = galleries.map(({ name }) => h("option", { value: name }, name));
      fill(picker, options);
      picker.value = gallery?.name ?? "";
      return pageOf(page, { key, may, galleries, gallery });
    };
    return show(main, make, { waiting: "Loading…" });
  }

  window.onhashchange = async () => {
    for (const open of document.querySelectorAll("dialog")) open.close();
    await draw();
    main.querySelector("h1")?.focus();
  };
  draw();
  const account = h("div.account", h("span.muted", { title: `Role: ${key.role}` }, key.name), leave);
  return [h("header", brand(), h("nav", { "aria-label": "Pages" }, links), pickerField, account), main];
}
