/** Rewrites a tool's JSON Schema in the subset that every vendor takes. The tool still checks by the original. */
import type { ToolSpec } from "../../ports";

export type Schema = Record<string, unknown>;

export const isObject = (value: unknown): value is Schema =>
  typeof value === "object" && value !== null && !Array.isArray(value);

const HOLD_SCHEMAS = ["items", "additionalProperties", "anyOf", "oneOf", "allOf", "not"];
const NAME_SCHEMAS = ["properties", "patternProperties", "$defs", "definitions"];
const DROPPED = ["$schema", "$id", "$comment", "additionalItems", "unevaluatedItems", "propertyNames"];

function addNote(schema: Schema, note: string): void {
  schema.description = [schema.description, note].filter(Boolean).join(" ");
}

/** Gemini has no exclusive bounds. */
function rewriteBounds(schema: Schema): void {
  const bounds = [
    ["exclusiveMinimum", "minimum", 1, "Over"],
    ["exclusiveMaximum", "maximum", -1, "Under"],
  ] as const;
  for (const [exclusive, inclusive, step, word] of bounds) {
    const bound = schema[exclusive];
    delete schema[exclusive];
    if (typeof bound === "number") schema[inclusive] = schema.type === "integer" ? bound + step : bound;
    if (typeof bound === "number" && schema.type !== "integer") addNote(schema, `${word} ${bound}.`);
    if (Math.abs(Number(schema[inclusive])) >= Number.MAX_SAFE_INTEGER) delete schema[inclusive];
  }
}

/** Gemini's `enum` holds only strings. */
function rewriteChoices(schema: Schema): void {
  const choices = "const" in schema ? [schema.const] : schema.enum;
  if (!Array.isArray(choices)) return;
  delete schema.const;
  schema.enum = choices;
  if (choices.every((choice) => typeof choice === "string")) return;
  delete schema.enum;
  if (choices.every((choice) => typeof choice === "number")) schema.type ??= "number";
  addNote(schema, `One of: ${choices.map((choice) => JSON.stringify(choice)).join(", ")}.`);
}

/** Anthropic refuses draft 7's tuples, and OpenAI an array without `items`. */
function rewriteArray(schema: Schema): void {
  const tuple = Array.isArray(schema.items) ? schema.items : schema.prefixItems;
  delete schema.prefixItems;
  if (Array.isArray(tuple)) {
    const distinct = [...new Map(tuple.map((item) => [JSON.stringify(item), item])).values()];
    schema.items = distinct.length > 1 ? { anyOf: distinct } : (distinct[0] ?? {});
    addNote(schema, `In order: ${tuple.map((item) => (isObject(item) && item.type) || "any").join(", ")}.`);
  } else if (schema.type === "array" && !isObject(schema.items)) schema.items = {};
}

function portable(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(portable);
  if (!isObject(value)) return value;
  const schema = Object.fromEntries(Object.entries(value).filter(([keyword]) => !DROPPED.includes(keyword)));
  if (!Array.isArray(schema.required)) delete schema.required;
  rewriteBounds(schema);
  rewriteChoices(schema);
  rewriteArray(schema);
  for (const keyword of HOLD_SCHEMAS) if (keyword in schema) schema[keyword] = portable(schema[keyword]);
  for (const keyword of NAME_SCHEMAS) {
    const named = schema[keyword];
    if (isObject(named))
      schema[keyword] = Object.fromEntries(Object.entries(named).map(([name, each]) => [name, portable(each)]));
  }
  return schema;
}

const rewritten = new WeakMap<Schema, object>();

/** `isBare`: the server refused the schema all the same, so the model reads it in the description. */
export function portableTool({ name, description, parameters }: ToolSpec, isBare: boolean) {
  if (isBare) {
    const told = `${description}\nThe arguments follow this JSON Schema: ${JSON.stringify(parameters)}`;
    return { name, description: told, parameters: { type: "object", properties: {} } };
  }
  const schema = rewritten.get(parameters) ?? Object(portable(parameters));
  rewritten.set(parameters, schema);
  return { name, description, parameters: schema };
}
