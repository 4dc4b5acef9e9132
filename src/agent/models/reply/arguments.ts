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
  /** What any of the branches takes at one place. */
  const within = (schemaIn: (branch: Schema) => unknown) => ({ anyOf: branches.map(schemaIn) });
  const itemAt = ({ prefixItems, items }: Schema, index: number) => {
    const stated = prefixItems ?? items;
    return Array.isArray(stated) ? stated[index] : stated;
  };
  if (Array.isArray(value))
    return value.map((item, index) =>
      unquoted(
        item,
        within((branch) => itemAt(branch, index)),
      ),
    );
  if (!isObject(value)) return value;
  const property = (name: string) => within(({ properties }) => isObject(properties) && properties[name]);
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, unquoted(item, property(name))]));
}
