// The public API, and the key that this tab signed in with.

const KEY = "nasion.key";
const REVOKED = "nasion.revoked";
const PATIENCE_SECONDS = 30;
/** The patience for work that grows with a gallery. */
export const LONG = 1800;

export class Problem extends Error {
  constructor(code, detail = "", members = {}) {
    super(detail);
    this.code = code;
    this.members = members;
  }
}

export const signedIn = () => sessionStorage.getItem(KEY) !== null;

export async function signIn(key) {
  await call("GET", "whoami", { key });
  sessionStorage.setItem(KEY, key);
}

export function signOut({ revoked = false } = {}) {
  sessionStorage.clear();
  if (revoked) sessionStorage.setItem(REVOKED, "");
  // Scans and results in memory go with the page.
  location.reload();
}

/** True once, after the service has stopped taking the key. */
export function wasRevoked() {
  const revoked = sessionStorage.getItem(REVOKED) !== null;
  sessionStorage.removeItem(REVOKED);
  return revoked;
}

/** A template tag: path`galleries/${name}` escapes each value. */
export const path = (parts, ...values) => String.raw({ raw: parts }, ...values.map(encodeURIComponent));

const given = (fields) => Object.entries(fields).filter(([, value]) => (value ?? "") !== "");

/**
 * Every request goes through here. It is given up once no byte has moved for `patience` seconds, so a large file may
 * take as long as it needs. `fetch` cannot tell how an upload is going.
 */
export function request(method, address, { headers = {}, body, patience = PATIENCE_SECONDS } = {}) {
  const reply = new XMLHttpRequest();
  let timer;
  const wait = () => {
    clearTimeout(timer);
    timer = setTimeout(() => reply.abort(), 1000 * patience);
  };
  return new Promise((resolve, reject) => {
    const fail = (code) => reject(new Problem(code, "", { changes: method !== "GET" }));
    reply.onload = () => resolve(reply);
    reply.onerror = () => fail("unreachable");
    reply.onabort = () => fail("timed_out");
    reply.onprogress = reply.upload.onprogress = wait;
    reply.responseType = "blob";
    reply.open(method, address);
    for (const [name, value] of given(headers)) reply.setRequestHeader(name, value);
    reply.send(body);
    wait();
  }).finally(() => clearTimeout(timer));
}

/** Each field is text, a file or a list of them. */
function multipart(fields) {
  const body = new FormData();
  for (const [name, value] of given(fields)) for (const part of [value].flat()) body.append(name, part);
  return body;
}

/** The reply's body, as a Blob. With an `etag`, a record that has changed since is left alone. */
async function send(method, route, { query = {}, json, form, file, etag, passphrase, key, patience } = {}) {
  const headers = {
    Authorization: `Bearer ${key ?? sessionStorage.getItem(KEY)}`,
    "Content-Type": json && "application/json",
    "If-Match": etag,
    Passphrase: passphrase,
  };
  const body = file ?? (form ? multipart(form) : json && JSON.stringify(json));
  const address = `v1/${route}?${new URLSearchParams(given(query))}`;
  const { status, response } = await request(method, address, { headers, body, patience });
  if (status < 300) return response;
  if (status === 401 && !key) signOut({ revoked: true });
  if (response?.type !== "application/problem+json") throw new Problem("intercepted", "", { status });
  const { code, detail, ...members } = JSON.parse(await response.text());
  throw new Problem(code, detail, members);
}

export async function call(method, route, options) {
  const body = await send(method, route, options);
  return body?.size ? JSON.parse(await body.text()) : null;
}

export async function download(filename, method, route, options) {
  const href = URL.createObjectURL(await send(method, route, { patience: LONG, ...options }));
  Object.assign(document.createElement("a"), { href, download: filename }).click();
  URL.revokeObjectURL(href);
}

/** Up to `most` items of a list, and whether there are more. */
export async function listed(route, query, most) {
  let cursor;
  const items = [];
  do {
    const limit = Math.min(most - items.length, 1000);
    const page = await call("GET", route, { query: { ...query, cursor, limit } });
    items.push(...page.items);
    cursor = page.next_cursor;
  } while (cursor && items.length < most);
  return { items, more: Boolean(cursor) };
}

export const everything = async (route) => (await listed(route, {}, Infinity)).items;
