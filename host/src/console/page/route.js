// The address names what is shown: `#/section/item?query`.

/** @typedef {{section: string, item: string, query: URLSearchParams}} Route */

/**
 * @param {string} section
 * @param {URLSearchParams} [query]
 */
export function address(section, item = "", query) {
  const rest = query?.size ? `?${query}` : "";
  return `#/${section}${item && "/"}${encodeURIComponent(item)}${rest}`;
}

/** @returns {Route} */
export function currentRoute() {
  const [path, ...query] = location.hash.split("?");
  const [, section = "", written = ""] = path.split("/");
  let item = written;
  try {
    item = decodeURIComponent(written);
  } catch {
    // A stray `%` is taken as it is, and then names nothing.
  }
  return { section, item, query: new URLSearchParams(query.join("?")) };
}

/**
 * A copy of `query`. An empty value removes its key.
 * @param {URLSearchParams} query
 * @param {Record<string, string>} changes
 */
export function changed(query, changes) {
  const copy = new URLSearchParams(query);
  for (const [key, value] of Object.entries(changes)) {
    if (value) copy.set(key, value);
    else copy.delete(key);
  }
  return copy;
}

/**
 * Whether the item was asked for, so that a narrow window shows it in place of the list.
 * @param {Route} route
 */
export const isChosen = ({ item, query }) => item !== "" && !query.has("list");

/**
 * Makes the address say what is now shown, without adding a step for Back.
 * @param {Route} route
 */
export const rewrite = ({ section, item, query }) =>
  history.replaceState(null, "", address(section, item, query));

/**
 * Names the item that the page chose, so that nothing that arrives later replaces it.
 * @param {Route} route
 * @param {string} item
 */
export function pin(route, item) {
  const now = currentRoute();
  const stillThere = [route.section, ""].includes(now.section) && now.item === route.item;
  if (!route.item) route.query.set("list", "1");
  const moved =
    String(changed(now.query, { list: "" })) !== String(changed(route.query, { list: "" }));
  route.item = item;
  if (stillThere && !moved) rewrite(route);
}
