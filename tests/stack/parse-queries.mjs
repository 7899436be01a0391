// Reads a JSON array of queries, and prints what Grafana's grammar finds in each.
// Usage: node parse-queries.mjs traceql|logql
import process from "node:process";
import { json } from "node:stream/consumers";
import { parser as logql } from "@grafana/lezer-logql";
import { parser as traceql } from "@grafana/lezer-traceql";

/** @typedef {import("@lezer/common").SyntaxNode} SyntaxNode */
/** @typedef {{ name: string, equals: string | null }} Field */

const parser = process.argv[2] === "logql" ? logql : traceql;

/**
 * @param {SyntaxNode} node
 * @returns {boolean}
 */
function namesField(node) {
  return parser === logql
    ? node.name === "Identifier"
    : node.name === "AttributeField" || node.name === "IntrinsicField";
}

/**
 * @param {string} query
 * @returns {{ errors: number[], fields: Field[] }} where it is malformed, and the fields it names
 */
function describe(query) {
  /** @type {number[]} */
  const errors = [];
  /** @type {Field[]} */
  const fields = [];
  parser.parse(query).iterate({
    enter({ node, type, from, to }) {
      if (type.isError) errors.push(from);
      if (namesField(node)) {
        const equals = /^\s*=\s*"([^"]*)"/.exec(query.slice(to))?.[1] ?? null;
        fields.push({ name: query.slice(from, to), equals });
      }
    },
  });
  return { errors, fields };
}

const queries = /** @type {string[]} */ (await json(process.stdin));
process.stdout.write(JSON.stringify(queries.map(describe)));
