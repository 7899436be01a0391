// Mends two things in the engine that ordinary code would trip over.

const REDIRECTS = [301, 302, 303, 307, 308];
const MAX_REDIRECTS = 20;
const CREDENTIALS = ["authorization", "cookie", "proxy-authorization"];

const sendOnce = globalThis.fetch;

// The engine's `fetch` follows no redirect. The host checks each hop, as it does any request.
globalThis.fetch = async (input, init) => {
  const request = new Request(input, init);
  const mode = init?.redirect ?? request.redirect ?? "follow";
  const headers = new Headers(request.headers);
  let { method, url } = request;
  // A stream could be sent only once.
  let body = request.body ? await request.arrayBuffer() : undefined;
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const options = { method, headers, body: body?.slice(0), signal: request.signal };
    const response = await sendOnce(url, options);
    const { status } = response;
    const location = REDIRECTS.includes(status) ? response.headers.get("location") : null;
    if (mode === "manual" || location === null) {
      return Object.defineProperty(response, "redirected", { value: hops > 0 });
    }
    if (mode === "error") throw new TypeError("the server redirected, which `redirect` forbids");
    await response.arrayBuffer();
    if (status === 303 ? method !== "HEAD" : status < 303 && method === "POST") {
      [method, body] = ["GET", undefined];
      for (const name of [...headers.keys()]) if (name.startsWith("content-")) headers.delete(name);
    }
    const next = new URL(location, url);
    if (next.origin !== new URL(url).origin) CREDENTIALS.forEach((name) => headers.delete(name));
    url = next.href;
  }
  throw new TypeError(`there were more than ${MAX_REDIRECTS} redirects`);
};

// The engine has no `Intl`, and would give the time in UTC whatever zone was asked for.
for (const name of /** @type {const} */ ([
  "toLocaleString",
  "toLocaleDateString",
  "toLocaleTimeString",
])) {
  const inUtc = Date.prototype[name];
  /**
   * @param {Intl.LocalesArgument} [_locales]
   * @param {Intl.DateTimeFormatOptions} [options]
   */
  Date.prototype[name] = function (_locales, options) {
    if ((options?.timeZone ?? "UTC") !== "UTC") {
      throw new RangeError("the engine knows no time zones: use a package that has its own");
    }
    return inUtc.call(this);
  };
}
