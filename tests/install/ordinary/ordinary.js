// Ordinary JavaScript, which test_new_ordinary.py adds to a new project.

function nameOf(user) {
  return user.profile.name;
}

const VALUES = {
  array: [1, 2],
  number: 7,
  date: new Date(0),
  nested: { map: new Map([["a", new Set([1])]]), big: 2n ** 64n },
};

export const ordinary = {
  value: {
    description: "Returns what is no plain object.",
    properties: { name: { type: "string" } },
    run: ({ name }) => VALUES[name],
  },
  fails: { description: "Fails two frames down.", run: () => nameOf({}) },
  oslo: {
    description: "Asks for a time zone.",
    run: () => new Date(0).toLocaleString("en", { timeZone: "Europe/Oslo" }),
  },
  fickle: {
    description: "Depends on HTTP, clocks and randomness.",
    properties: { url: { type: "string" } },
    async run({ url }) {
      const post = async () =>
        (await fetch(url, { method: "POST", body: crypto.randomUUID() })).text();
      const answers = await Promise.all([post(), post()]);
      await new Promise((resolve) => setTimeout(resolve, 5));
      return { answers, now: Date.now(), number: Math.random() };
    },
  },
  send: {
    description: "Makes a request.",
    properties: { url: { type: "string" }, body: { type: "string" }, follow: { type: "boolean" } },
    async run({ url, body, follow = true }) {
      const response = await fetch(url, {
        method: body ? "POST" : "GET",
        headers: { Authorization: "mine" },
        body,
        redirect: follow ? "follow" : "manual",
      });
      const { status, headers } = response;
      return JSON.stringify({ status, body: await response.text(), etag: headers.get("etag") });
    },
  },
};
