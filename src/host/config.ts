/** The user's config file. A workspace has none: a repository cannot change policy. */
import { readFileSync } from "node:fs";
import * as z from "zod/mini";
import { messageOf, Refusal } from "../../sync/refusal";
import { Boundary } from "../task/records";

const maybe = z.optional;

const Config = z.strictObject({
  model: maybe(z.string()),
  ask_minutes: z._default(z.number().check(z.positive(), z.lte(24 * 60)), 60),
  /** A command whose text holds one of a resource's `commands` waits for that resource. */
  resources: z._default(
    z.record(z.string(), z.strictObject({ commands: z._default(z.array(z.string().check(z.minLength(1))), []) })),
    {},
  ),
  handoff: z.prefault(
    z.strictObject({
      accept: z._default(z.boolean(), true),
      from: maybe(z.array(z.string())),
      require_sandbox: z._default(z.boolean(), false),
    }),
    {},
  ),
  /** What a sub-agent runs with, if its parent names the profile. */
  profiles: z._default(
    z.record(
      z.string(),
      z.strictObject({
        description: maybe(z.string()),
        model: maybe(z.string()),
        agent: maybe(z.string()),
        scope: maybe(z.array(Boundary)),
        tools: maybe(z.array(z.string())),
        credentials: z._default(z.record(z.string(), z.union([z.string(), z.strictObject({ env: z.string() })])), {}),
      }),
    ),
    {},
  ),
  providers: z._default(
    z.record(
      z.string(),
      z.strictObject({
        api: maybe(z.enum(["openai", "anthropic", "responses"])),
        base_url: maybe(z.url()),
        api_key: maybe(z.string()),
        api_key_env: maybe(z.string()),
        context_window: maybe(z.int().check(z.gte(4096))),
      }),
    ),
    {},
  ),
});
export type Config = z.infer<typeof Config>;

/** Read afresh at each use, so that an edit needs no restart. */
export function readConfig(path: string): Config {
  const broken = (why: string) => new Refusal(`The config file ${path} is broken: ${why}. Correct it and try again.`);
  let value: unknown = {};
  try {
    value = Bun.TOML.parse(new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path)));
  } catch (error) {
    if (error instanceof TypeError) throw broken("it is not saved as UTF-8");
    if (!isMissing(error)) throw broken(messageOf(error));
  }
  const parsed = Config.safeParse(value);
  if (parsed.success) return parsed.data;
  throw broken(
    parsed.error.issues.map(({ path, message }) => [path.join("."), message].filter(Boolean).join(": ")).join("; "),
  );
}

export const codeOf = (error: unknown): unknown => (error instanceof Error && "code" in error ? error.code : undefined);
export const isMissing = (error: unknown): boolean => codeOf(error) === "ENOENT";
