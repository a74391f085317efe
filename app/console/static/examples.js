// The example scans. They are public, so whoever is enrolled from them can be impersonated by anyone.

import { Problem, call, request } from "./api.js";

export const EXAMPLES_GALLERY = "nasion-examples";
export const EXAMPLES = {
  "a-smile": "A, smiling",
  "a-neutral": "A, neutral",
  "b-smile": "B, smiling",
  "b-neutral": "B, neutral",
  stranger: "A stranger",
};

export async function exampleFile(name) {
  const { status, response } = await request("GET", `console/examples/${name}.ply`);
  if (status !== 200) throw new Problem("intercepted", "", { status });
  return new File([response], `${name}.ply`);
}

/** It may be called again after a failure half way. */
export async function createExamplesGallery() {
  await call("POST", "galleries", { json: { name: EXAMPLES_GALLERY } }).catch((error) => {
    if (error.code !== "gallery_exists") throw error;
  });
  for (const person of ["a", "b"]) {
    const scan = await exampleFile(`${person}-neutral`);
    const form = { gallery: EXAMPLES_GALLERY, subject_id: `example-${person}`, scan, once: true };
    await call("POST", "enroll", { form });
  }
  return call("GET", `galleries/${EXAMPLES_GALLERY}`);
}
