// `url` is the test's own server. Its /echo answers with the request.
import { once } from "node:events";
import http from "node:http";
import { Readable } from "node:stream";
import { json, text } from "node:stream/consumers";
import { failure, TEXT } from "./support.js";

const echo = async (url, options) => (await fetch(url, options)).json();

export async function responses({ url }) {
  const response = await fetch(`${url}/text#fragment`);
  const { status, statusText, ok, redirected, headers } = response;
  const copy = response.clone();
  const missing = await fetch(`${url}/missing`, { method: "HEAD" });
  return [
    [
      status,
      statusText,
      ok,
      redirected,
      response.url,
      headers.get("X-Answer"),
      headers.getSetCookie(),
    ],
    [await response.text(), (await copy.bytes()).length, await failure(() => response.text())],
    [missing.status, missing.ok, await missing.text()],
    await (await fetch(`${url}/gzip`)).text(),
    (await (await fetch(`${url}/large`)).json()).length,
  ];
}

export async function headersAsList({ url }) {
  const headers = ["Host", new URL(url).host, "X-Test", "listed"];
  const [response] = await once(http.get(`${url}/echo`, { headers }), "response");
  return (await json(response)).headers["x-test"];
}

export async function uploads({ url }) {
  const bodies = [
    TEXT,
    new URLSearchParams({ a: "b c" }),
    new Blob(["{}"], { type: "a/b" }),
    undefined,
  ];
  const sent = bodies.map((body) =>
    echo(`${url}/echo?é=1`, { method: "POST", body, headers: { "X-Test": "é" } }),
  );
  const streamed = {
    method: "PUT",
    body: ReadableStream.from([Buffer.from("a"), Buffer.from("b")]),
    duplex: "half",
  };
  const large = await echo(`${url}/echo`, { method: "PATCH", body: "0123456789".repeat(30_000) });
  return [await Promise.all(sent), await echo(`${url}/echo`, streamed), large.body.length];
}

export async function forms({ url }) {
  const body = new FormData();
  body.append("field", "one\ntwo");
  body.append("file", new File([TEXT], "é.txt", { type: "text/plain" }));
  const sent = await echo(`${url}/echo`, { method: "POST", body });
  return sent.body.replaceAll(sent.headers["content-type"].split("=")[1], "BOUNDARY");
}

export async function redirects({ url }) {
  const options = { method: "POST", body: "kept by 307", headers: { authorization: "Bearer t" } };
  const manual = await fetch(`${url}/302`, { redirect: "manual" });
  return [
    await echo(`${url}/302`, options),
    await echo(`${url}/307`, options),
    [manual.status, manual.headers.get("location"), (await fetch(`${url}/302`)).redirected],
    await failure(() => fetch(`${url}/302`, { redirect: "error" })),
    await failure(() => fetch(`${url}/circle`)),
  ];
}

export async function aborts({ url }) {
  const controller = new AbortController();
  const reader = (await fetch(`${url}/drip`, { signal: controller.signal })).body.getReader();
  const first = await reader.read();
  controller.abort();
  return [
    Buffer.from(first.value).toString(),
    await failure(() => reader.read()),
    await failure(() => fetch(`${url}/hold`, { signal: AbortSignal.timeout(20) })),
    await failure(() => fetch(`${url}/text`, { signal: AbortSignal.abort() })),
    await failure(async () => (await fetch(`${url}/cut`)).text()),
  ];
}

const responseTo = async (request) => (await once(request, "response"))[0];

export async function nodeRequests({ url }) {
  const { hostname, port } = new URL(url);
  const post = http.request({ hostname, port, path: "/echo?a", method: "post", auth: "u:p" });
  post.setHeader("X-Test", 1);
  Readable.from(["one ", "two"]).pipe(post);
  const posted = await json(await responseTo(post));
  const got = await responseTo(http.get(`${url}/text`));
  const moved = (await responseTo(http.get(new URL(`${url}/302`)))).resume();
  return [
    posted,
    [got.statusCode, got.statusMessage, got.headers["set-cookie"], await text(got), got.complete],
    moved.statusCode,
  ];
}

export async function nodeFailures({ url }) {
  const slow = http.get(`${url}/hold`, { timeout: 20 });
  slow.on("timeout", () => slow.destroy());
  return [
    await failure(() => responseTo(slow)),
    await failure(() => responseTo(http.get(`${url}/hold`, { signal: AbortSignal.timeout(20) }))),
    await failure(async () => text(await responseTo(http.get(`${url}/cut`)))),
    await failure(() => http.get(url, { headers: { a: "b\r\nc: d" } })),
    await failure(() => http.get({ path: "/a b" })),
    await failure(() => http.get(url.replace("http", "https"))),
  ];
}
