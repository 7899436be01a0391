// What the cases share.

/** What matters of the error that `work` throws. */
export async function failure(work, fields = ["name", "code"]) {
  try {
    return { returned: await work() };
  } catch (error) {
    return Object.fromEntries(fields.map((field) => [field, error[field]]));
  }
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export const TEXT = "plain, é, €, 😀 and \0";
