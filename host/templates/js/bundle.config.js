import { SourceMap } from "node:module";

const NOT_YOURS = /node_modules\/|^(component|engine)\.js$/;

// The engine reads no source map, so the bundle carries a table: for each line of yours, where it
// came from. component.js uses it to say where an error was thrown.
const sourceLines = {
  name: "source-lines",
  generateBundle(_options, files) {
    const chunk = Object.values(files).find((file) => file.isEntry);
    const map = new SourceMap(JSON.parse(chunk.map.toString()));
    const places = {};
    chunk.code.split("\n").forEach((text, line) => {
      const entry = map.findEntry(line, text.length);
      const file = entry.originalSource?.replace(/^\.\.\//, "");
      if (entry.generatedLine === line && file && !NOT_YOURS.test(file)) {
        places[line + 1] = `${file}:${entry.originalLine + 1}`;
      }
    });
    chunk.code += `\nglobalThis.sourceLines = ${JSON.stringify(places)};\n`;
    delete files[chunk.sourcemapFileName];
  },
};

export default {
  // The host supplies these modules, so the bundler must not look for them.
  external: [/^(belljar|wasi):/],
  // Rewriting for older engines would break `**` on a BigInt.
  transform: { target: "esnext" },
  output: { sourcemap: "hidden" },
  plugins: [sourceLines],
};
