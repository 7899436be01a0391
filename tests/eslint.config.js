// For all JavaScript and TypeScript in the repository; tests/lint runs it from the root.
import { stripTypeScriptTypes } from "node:module";
import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { ignores: ["host/src/console/**"], languageOptions: { globals: globals.nodeBuiltin } },
  {
    // Types become blanks, so places stay right. `tsc` knows which names are unused.
    files: ["**/*.ts"],
    processor: {
      preprocess: (text) => [stripTypeScriptTypes(text)],
      postprocess: (messages) => messages.flat(),
    },
    rules: { "no-unused-vars": "off" },
  },
  {
    files: ["host/src/console/**/*.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      // The console shows what tools return, which must stay text.
      "no-eval": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
      ],
    },
  },
];
