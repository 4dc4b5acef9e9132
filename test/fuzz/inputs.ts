/** Inputs that get far into a parser: good ones that are then damaged, and values made to fit a schema. */
import * as fc from "fast-check";
import type * as z from "zod/mini";

/** Enough to overflow a stack, and to make a quadratic parser take seconds. */
const MOST_REPEATS = 30_000;
const MOST_CHARS = 128 * 1024;

export type Target = [inputs: fc.Arbitrary<unknown>, check: (input: unknown) => Promise<void>];

/** Inputs, and a check that throws if one of them finds a fault. */
export const target = <T extends unknown[]>(
  ...parts: [...{ [K in keyof T]: fc.Arbitrary<T[K]> }, (...input: T) => Promise<void>]
): Target => [
  fc.tuple(...(parts.slice(0, -1) as fc.Arbitrary<unknown>[])),
  (input) => (parts.at(-1) as (...input: T) => Promise<void>)(...(input as T)),
];

const Damage = fc.record({
  at: fc.nat(),
  length: fc.nat(12),
  times: fc.oneof({ weight: 12, arbitrary: fc.nat(2) }, { weight: 1, arbitrary: fc.constant(MOST_REPEATS) }),
});

/** One of `samples`, with parts dropped, repeated, or replaced by `tokens` and by any characters. */
export function damaged(samples: string[], tokens: string[] = []): fc.Arbitrary<string> {
  const stray = fc.constantFrom(
    "\0",
    "\n",
    "\xff",
    "\ud800",
    "한",
    '"',
    "[",
    "{",
    "-1",
    "1e999",
    "__proto__",
    ...tokens,
  );
  const insert = fc.option(fc.oneof({ weight: 3, arbitrary: stray }, fc.string({ unit: "binary", maxLength: 3 })), {
    freq: 2,
  });
  const changes = fc.array(fc.tuple(Damage, insert), { maxLength: 4 });
  return fc.tuple(fc.constantFrom(...samples), changes).map(([sample, all]) =>
    all.reduce((text, [{ at, length, times }, put]) => {
      const start = at % (text.length + 1);
      const part = put ?? text.slice(start, start + length);
      return (text.slice(0, start) + part.repeat(times) + text.slice(start + length)).slice(0, MOST_CHARS);
    }, sample),
  );
}

export const damagedBytes = (samples: Uint8Array[]): fc.Arbitrary<Uint8Array<ArrayBuffer>> =>
  damaged(
    samples.map((bytes) => Buffer.from(bytes).toString("latin1")),
    ["\x01", "\x7f", "\x80", "\xff\xff\xff\xff\x0f"],
  ).map((text) => Uint8Array.from(Buffer.from(text, "latin1")));

/** The text in pieces, as a stream may deliver it. */
export function cut<T extends string | Uint8Array>(whole: T, places: number[]): T[] {
  const ends = [...places.map((place) => place % (whole.length + 1)).sort((a, b) => a - b), whole.length];
  return ends.map((end, index) => whole.slice(ends[index - 1] ?? 0, end) as T);
}

export type Pick = <T>(choices: readonly T[]) => T;

/** Makes each choice from the next of some numbers, so that fast-check can shrink them. */
export const Picker: fc.Arbitrary<() => Pick> = fc
  .array(fc.nat(), { minLength: 50, maxLength: 400, size: "max" })
  .map((tape) => () => {
    let used = 0;
    return (choices) => choices[(tape[used % tape.length] + Math.floor(used++ / tape.length)) % choices.length];
  });

/** A value that is likely to fit the schema. Its texts come from `words`, and so can name records that exist. */
export function fitting(schema: z.core.$ZodType, pick: Pick, words: string[]): unknown {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  const inner = (part: z.core.$ZodType) => fitting(part, pick, words);
  const among = (values: unknown[]) =>
    pick(values.filter((value) => (schema as z.ZodMiniType).safeParse(value).success));
  switch (def.type) {
    case "object":
      return Object.fromEntries(Object.entries(def.shape).map(([name, part]) => [name, inner(part)]));
    case "array":
      return Array.from({ length: pick([0, 1, 2]) }, () => inner(def.element));
    case "union":
      return inner(pick(def.options));
    case "optional":
      return pick([true, false]) ? inner(def.innerType) : undefined;
    case "nullable":
      return pick([true, true, false]) ? inner(def.innerType) : null;
    case "enum":
      return pick(Object.values(def.entries));
    case "literal":
      return pick(def.values);
    default:
      return among([...words, true, false, 0, 1, 2, -1, 0.5, Number.MAX_SAFE_INTEGER]);
  }
}
