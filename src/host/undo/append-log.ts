/** An append-only file of JSON values. A line that a crash cut short lacks its closing tab, and does not count. */
import { appendFileSync } from "node:fs";
import type * as z from "zod/mini";
import { textIfPresent, writeAtomically } from "../os/fs";

const lineOf = (values: unknown[]): string => `\n${JSON.stringify(values)}\t`;

export class AppendLog<T> {
  constructor(
    private readonly file: string,
    private readonly schema: z.ZodMiniType<T>,
  ) {}

  /** Adds all of the values or none. */
  add(values: T[]): void {
    if (values.length > 0) appendFileSync(this.file, lineOf(values), { mode: 0o600 });
  }

  replace(values: T[]): void {
    writeAtomically(this.file, lineOf(values));
  }

  read(): T[] {
    const lines = textIfPresent(this.file).split("\n");
    const values = lines.filter((line) => line.endsWith("\t")).flatMap((line): unknown => JSON.parse(line));
    return values.map((value) => this.schema.parse(value));
  }
}
