/** An agent's elicitation form, put to the user one field at a time. */
import type { CreateElicitationResponse, ElicitationContentValue } from "@agentclientprotocol/sdk";
import * as z from "zod/mini";

const maybe = z.nullish;
const Titled = z.array(z.object({ const: z.string(), title: z.string() }));
const Choices = z.object({ enum: maybe(z.array(z.string())), oneOf: maybe(Titled), anyOf: maybe(Titled) });
const Field = z.extend(Choices, {
  type: z.string(),
  title: maybe(z.string()),
  description: maybe(z.string()),
  items: maybe(Choices),
});
type Field = z.infer<typeof Field>;

export const FormRequest = z.object({
  message: z.string(),
  toolCallId: maybe(z.string()),
  requestedSchema: z.object({ properties: z._default(z.record(z.string(), Field), {}) }),
});

const YES = /^(y|yes|ok|true|네|예|是|好)$/i;
const NO = /^(n|no|false|아니[오요]|否|不)$/i;

function choicesOf(field: Field): z.infer<typeof Titled> {
  const { oneOf, anyOf, enum: names } = field.items ?? field;
  return oneOf ?? anyOf ?? names?.map((name) => ({ const: name, title: name })) ?? [];
}

function parseAnswer(field: Field, answer: string): ElicitationContentValue | undefined {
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

function hintOf(field: Field): string[] {
  const choices = choicesOf(field).map(({ title }, index) => `${index + 1}. ${title}`);
  if (field.type === "array") return [...choices, "(1, 2, …)"];
  return field.type === "boolean" ? ["(y/n)"] : field.type === "string" ? choices : ["(0-9)"];
}

export class Form {
  /** `other` names the field that takes an answer which is none of the choices. */
  private readonly unanswered: { name: string; field: Field; other?: string }[] = [];
  private readonly content: Record<string, ElicitationContentValue> = {};

  constructor(
    private readonly request: z.infer<typeof FormRequest>,
    private readonly respond: (response: CreateElicitationResponse) => void,
  ) {
    for (const [name, field] of Object.entries(request.requestedSchema.properties)) {
      const last = this.unanswered.at(-1);
      const isOther = last && name.startsWith(`${last.name}_`) && choicesOf(last.field).length > 0;
      if (isOther && field.type === "string" && choicesOf(field).length === 0) last.other = name;
      else this.unanswered.push({ name, field });
    }
    if (this.unanswered.length === 0) this.unanswered.push({ name: "", field: { type: "boolean" } });
  }

  /** Undefined once the agent has its answer. */
  get question(): string | undefined {
    const field = this.unanswered[0]?.field;
    const lines = field && [this.request.message, field.description ?? field.title, ...hintOf(field)];
    return lines && ([...new Set(lines)].filter(Boolean).join("\n") || "?");
  }

  /** Undefined declines the form. An answer that does not fit leaves the question to be asked again. */
  answer(text: string | undefined): void {
    const [next] = this.unanswered;
    if (!next) return;
    const value = text === undefined ? undefined : parseAnswer(next.field, text.trim());
    if (text === undefined || (next.name === "" && value === false)) {
      this.unanswered.length = 0;
      this.respond({ action: "decline" });
      return;
    }
    const name = value === undefined ? next.other : next.name;
    if (name === undefined) return;
    if (name) this.content[name] = value ?? text;
    this.unanswered.shift();
    if (this.unanswered.length === 0) this.respond({ action: "accept", content: this.content });
  }
}
