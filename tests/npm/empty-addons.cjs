// Lets a server start under Node without the native add-ons that its install scripts would fetch.
const Module = require("node:module");

const load = Module._load;
Module._load = (id, ...rest) => {
  try {
    return load(id, ...rest);
  } catch (error) {
    if (id.endsWith(".node") && error.code === "MODULE_NOT_FOUND") return {};
    throw error;
  }
};
