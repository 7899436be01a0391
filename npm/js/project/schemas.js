// A project's schemas, through the Standard Schema interfaces that zod and its kin have.
import { toolError } from "./failures.js";

/** How zod is to describe what JSON has no type for, in line with `toJson`. */
const ZOD = {
  unrepresentable: "any",
  /** @param {{ zodSchema: any, jsonSchema: Record<string, unknown> }} context */
  override({ zodSchema, jsonSchema }) {
    const { type } = zodSchema._zod.def;
    if (type === "date") Object.assign(jsonSchema, { type: "string", format: "date-time" });
    // Each integer has these bounds, which tell a model nothing.
    if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
    if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
  },
};

/**
 * @param {Project.Schema} schema
 * @param {"input" | "output"} side Before or after its defaults and transformations.
 */
export function jsonSchema(schema, side) {
  const standard = schema["~standard"];
  if (!standard?.jsonSchema) throw new TypeError("a schema must be zod's, such as z.object({…})");
  const options = { target: "draft-2020-12", libraryOptions: standard.vendor === "zod" ? ZOD : {} };
  const { $ref, ...json } = standard.jsonSchema[side](options);
  delete json.$schema;
  // A schema with an `id` is only a pointer to its definition.
  const named = Object.entries(json.$defs ?? {}).find(([name]) => $ref === `#/$defs/${name}`);
  return named ? { ...named[1], ...json } : { $ref, ...json };
}

/** JSON Schema cannot say so itself. @param {Project.Schema} schema */
export const isOptional = (schema) => schema._zod?.optout === "optional";

/** The schema of `{"result": value}`. @param {Project.Json} json @param {Project.Schema} schema */
export function wrapped(json, schema) {
  const moved = JSON.stringify(json).replaceAll('"$ref":"#"', '"$ref":"#/properties/result"');
  const { $defs, ...result } = JSON.parse(moved);
  const required = isOptional(schema) ? [] : ["result"];
  return { type: "object", properties: { result }, required, $defs };
}

/**
 * The value as the schema leaves it.
 * @param {Project.Schema} schema
 * @param {unknown} value
 * @param {string} kind Of the error if it does not fit.
 * @param {string} [lead] What that error begins with.
 */
export async function parsed(schema, value, kind, lead = "") {
  const outcome = await schema["~standard"].validate(value);
  if (!outcome.issues) return outcome.value;
  const issues = outcome.issues.map(({ message, path = [] }) => {
    const keys = path.map((step) => String(typeof step === "object" ? step.key : step));
    return keys.length ? `\`${keys.join(".")}\`: ${message}` : message;
  });
  throw toolError(kind, lead + issues.join("; "));
}
