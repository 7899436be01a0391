import { Agent, fetch, interceptors, Pool, request } from "undici";

export async function dispatchers({ url }) {
  const dispatcher = new Agent({ keepAliveTimeout: 10 }).compose(
    interceptors.redirect({ maxRedirections: 1 }),
  );
  const followed = await request(`${url}/307`, { dispatcher, method: "PUT", body: "kept" });
  const pool = new Pool(url);
  const pooled = await pool.request({ path: "/echo", method: "GET", query: { a: "b c" } });
  const answers = [followed.statusCode, await followed.body.json(), await pooled.body.json()];
  await pool.close();
  return [answers, await (await fetch(`${url}/echo`, { dispatcher: new Agent() })).json()];
}
