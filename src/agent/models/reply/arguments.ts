/** Puts right the arguments that a model has written in quotes, where the tool's schema takes no string. */
import { isObject, type Schema } from "../request/schemas";

const branchesOf = (schema: unknown): Schema[] =>
  isObject(schema) ? [schema, ...[schema.anyOf, schema.oneOf].flat().flatMap(branchesOf)] : [];

const typeOf = (value: unknown): string => (Array.isArray(value) ? "array" : value === null ? "null" : typeof value);

function typesOf(branch: Schema): unknown[] {
  if (branch.type) return [branch.type].flat().map((type) => (type === "integer" ? "number" : type));
  if (Array.isArray(branch.enum)) return branch.enum.map(typeOf);
  if ("const" in branch) return [typeOf(branch.const)];
  // A schema that says nothing of its type takes a string too.
  return branch.anyOf || branch.oneOf ? [] : ["string"];
}

function parsed(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text);
    // A longer integer would come out as another one.
    return Number.isInteger(value) && !Number.isSafeInteger(value) ? text : value;
  } catch {
    return text;
  }
}

export function unquoted(value: unknown, schema: unknown): unknown {
  const branches = branchesOf(schema);
  if (branches.length === 0) return value;
  if (typeof value === "string") {
    const types = branches.flatMap(typesOf);
    const inner = types.includes("string") ? value : parsed(value);
    return typeof inner !== "string" && types.includes(typeOf(inner)) ? unquoted(inner, schema) : value;
  }
  if (Array.isArray(value)) {
    const items = branches.map((branch) => branch.prefixItems ?? branch.items).find(Boolean);
    return value.map((item, index) => unquoted(item, Array.isArray(items) ? items[index] : items));
  }
  if (!isObject(value)) return value;
  const properties = branches.map((branch) => branch.properties).find(isObject) ?? {};
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, unquoted(item, properties[name])]));
}
