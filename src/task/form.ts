/** An elicitation form of an outside agent or an MCP server, put to the user one field at a time. */
import * as z from "zod/mini";
import type { McpWording } from "./wording/mcp";

const Value = z.union([z.string(), z.number(), z.boolean(), z.array(z.string())]);
type Value = z.infer<typeof Value>;
type FormResponse = { action: "accept"; content: Record<string, Value> } | { action: "decline" };

const maybe = z.nullish;
const Titled = z.array(z.object({ const: z.string(), title: z.string() }));
const Choices = z.object({
  enum: maybe(z.array(z.string())),
  enumNames: maybe(z.array(z.string())),
  oneOf: maybe(Titled),
  anyOf: maybe(Titled),
});
const Field = z.extend(Choices, {
  type: z.string(),
  title: maybe(z.string()),
  description: maybe(z.string()),
  items: maybe(Choices),
  default: z.catch(maybe(Value), undefined),
  format: maybe(z.string()),
  minimum: maybe(z.number()),
  maximum: maybe(z.number()),
  minLength: maybe(z.number()),
  maxLength: maybe(z.number()),
  minItems: maybe(z.number()),
  maxItems: maybe(z.number()),
});
type Field = z.infer<typeof Field>;

export const FormRequest = z.object({
  message: z.string(),
  toolCallId: maybe(z.string()),
  requestedSchema: z.object({
    properties: z._default(z.record(z.string(), Field), {}),
    required: maybe(z.array(z.string())),
  }),
});

const YES = /^(y|yes|ok|true|네|예|是|好)$/i;
const NO = /^(n|no|false|아니[오요]|否|不)$/i;

function choicesOf(field: Field): z.infer<typeof Titled> {
  const { oneOf, anyOf, enum: names, enumNames } = field.items ?? field;
  return oneOf ?? anyOf ?? names?.map((name, index) => ({ const: name, title: enumNames?.[index] ?? name })) ?? [];
}

function parseAnswer(field: Field, answer: string): Value | undefined {
  const choices = choicesOf(field);
  const pick = (word: string) =>
    (
      choices.find((choice) =>
        [choice.const, choice.title].some((name) => name.toLowerCase() === word.toLowerCase()),
      ) ?? choices[Number(word) - 1]
    )?.const;
  if (field.type === "array") {
    const picked = answer.split(",").map((word) => pick(word.trim()));
    return picked.every((value) => value !== undefined) ? picked : undefined;
  }
  if (field.type === "boolean") return YES.test(answer) || (NO.test(answer) ? false : undefined);
  if (field.type === "integer") return Number.isInteger(Number(answer)) ? Number(answer) : undefined;
  if (field.type === "number") return Number.isFinite(Number(answer)) ? Number(answer) : undefined;
  return choices.length > 0 ? pick(answer) : answer;
}

const FORMATS = new Map<unknown, z.ZodMiniType>(
  Object.entries({ email: z.email(), uri: z.url(), date: z.iso.date(), "date-time": z.iso.datetime({ offset: true }) }),
);

/** Of a number, or of the length of a text or a list. */
const boundsOf = (field: Field) => ({
  least: field.minimum ?? field.minLength ?? field.minItems,
  most: field.maximum ?? field.maxLength ?? field.maxItems,
});

function fits(field: Field, value: Value): boolean {
  const { least, most } = boundsOf(field);
  const size = typeof value === "number" ? value : typeof value === "boolean" ? 0 : [...value].length;
  const isFormed = FORMATS.get(field.format)?.safeParse(value).success ?? true;
  return isFormed && size >= (least ?? -Infinity) && size <= (most ?? Infinity);
}

function hintOf(field: Field): string[] {
  const choices = choicesOf(field).map(({ title }, index) => `${index + 1}. ${title}`);
  const { least, most } = boundsOf(field);
  const range = [least ?? "", most ?? ""].join("…").replace(/^…$/, "");
  if (field.type === "array") return [...choices, `(1, 2, …)${range && ` × ${range}`}`];
  if (field.type === "boolean") return ["(y/n)"];
  if (field.type !== "string") return [`(${range || "0-9"})`];
  const format = { date: "YYYY-MM-DD", "date-time": "YYYY-MM-DDThh:mm:ssZ" }[field.format ?? ""] ?? field.format;
  return [...choices, format ? `(${format})` : range && `(abc × ${range})`];
}

export class Form {
  /** `other` names the field that takes an answer which is none of the choices. */
  private readonly unanswered: { name: string; field: Field; other?: string }[] = [];
  private readonly content: Record<string, Value> = {};
  private isUnfit = false;

  /**
   * With `words` it is a server's form, whose fields have names and can be skipped. Without, it is an agent's questions,
   * where a text field named after a choice is that choice's "other".
   */
  constructor(
    private readonly request: z.infer<typeof FormRequest>,
    private readonly respond: (response: FormResponse) => void,
    private readonly words?: McpWording,
  ) {
    for (const [name, field] of Object.entries(request.requestedSchema.properties)) {
      const last = this.unanswered.at(-1);
      const isOther = !words && last && name.startsWith(`${last.name}_`) && choicesOf(last.field).length > 0;
      if (isOther && field.type === "string" && choicesOf(field).length === 0) last.other = name;
      else this.unanswered.push({ name, field });
    }
    if (this.unanswered.length === 0) this.unanswered.push({ name: "", field: { type: "boolean" } });
  }

  /** Undefined once the form has its answer. */
  get question(): string | undefined {
    const { words, request } = this;
    const [next] = this.unanswered;
    if (!next) return undefined;
    const { name, field } = next;
    const label = words ? [field.title ?? name, field.description].filter(Boolean).join(": ") : undefined;
    const usual = field.default ?? undefined;
    const skip = usual === undefined ? words?.skip : words?.usual(String(usual));
    const ways = name && [this.maySkip(name, field) && skip, words?.decline].filter(Boolean).join(" ");
    const lines = [request.message, label ?? field.description ?? field.title, ...hintOf(field), ways];
    return [...new Set([this.isUnfit && words?.unfit, ...lines])].filter(Boolean).join("\n") || "?";
  }

  private maySkip(name: string, field: Field): boolean {
    const isRequired = this.request.requestedSchema.required?.includes(name) && (field.default ?? null) === null;
    return !!this.words && name !== "" && !isRequired;
  }

  /** Undefined declines the form. An answer that does not fit leaves the question to be asked again. */
  answer(text: string | undefined): void {
    const [next] = this.unanswered;
    if (!next) return;
    const { field } = next;
    const word = text?.trim().toLowerCase();
    const parsed = text === undefined ? undefined : parseAnswer(field, text.trim());
    // A choice that is itself called "skip" or "decline" is that choice.
    const isChoice = parsed !== undefined && choicesOf(field).length > 0;
    if (text === undefined || (this.words && word === "decline" && !isChoice) || (!next.name && parsed === false)) {
      this.unanswered.length = 0;
      this.respond({ action: "decline" });
      return;
    }
    const isSkip = !!this.words && word === "skip" && !isChoice;
    const isGood = isSkip ? this.maySkip(next.name, field) : parsed !== undefined && fits(field, parsed);
    const name = isGood ? next.name : next.other;
    this.isUnfit = name === undefined;
    if (name === undefined) return;
    const value = isSkip ? (field.default ?? undefined) : isGood ? parsed : text;
    if (name && value !== undefined) this.content[name] = value;
    this.unanswered.shift();
    if (this.unanswered.length === 0) this.respond({ action: "accept", content: this.content });
  }
}
