/**
 * Who feeds standard input. A command in a shell's pipeline may be slow, but it ends. A program that starts baton
 * often keeps its input open for ever, with nothing to say.
 */
import { fstatSync, lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";

type Feeder = "shell" | "program" | "unknown";

/** Undefined for a terminal or a device, which is not read. */
export function feederOfInput(): Feeder | undefined {
  const input = fstatSync(0);
  if (input.isSocket()) return "program";
  if (input.isFIFO() && process.platform === "linux") return feederOf(`pipe:[${input.ino}]`, process.ppid);
  return input.isFIFO() || input.isFile() ? "shell" : undefined;
}

/** A shell closes its own ends of a pipeline. A program keeps the end that it writes to. */
function feederOf(pipe: string, ancestor: number): Feeder {
  try {
    const folder = `/proc/${ancestor}/fd`;
    const ends = readdirSync(folder).filter((name) => isLinkTo(`${folder}/${name}`, pipe));
    if (ends.some((name) => (lstatSync(`${folder}/${name}`, { throwIfNoEntry: false })?.mode ?? 0) & 0o200))
      return "program";
    if (!ends.includes("0")) return "shell";
    return feederOf(pipe, Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${ancestor}/status`, "utf8"))?.[1]));
  } catch {
    // It was made by sshd, or outside this container.
    return "unknown";
  }
}

function isLinkTo(link: string, target: string): boolean {
  try {
    return readlinkSync(link) === target;
  } catch {
    // Closed since it was listed.
    return false;
  }
}
