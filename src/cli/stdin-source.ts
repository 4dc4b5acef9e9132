/**
 * Finds out what writes to standard input, which decides how long to wait for it. A command in a shell's pipeline may
 * be slow, but it ends. A program that starts baton often keeps the pipe open and never writes.
 */
import { fstatSync, lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";

type StdinSource = "shell" | "program" | "unknown";

/** Undefined for a terminal or a device, which is not read. */
export function stdinSource(): StdinSource | undefined {
  const input = fstatSync(0);
  if (input.isSocket()) return "program";
  if (input.isFIFO() && process.platform === "linux") return pipeSource(`pipe:[${input.ino}]`, process.ppid);
  return input.isFIFO() || input.isFile() ? "shell" : undefined;
}

/** Looks in /proc for an ancestor that holds the pipe's write end. A shell closes that end; a program keeps it. */
function pipeSource(pipe: string, ancestor: number): StdinSource {
  try {
    const folder = `/proc/${ancestor}/fd`;
    const ends = readdirSync(folder).filter((name) => isLinkTo(`${folder}/${name}`, pipe));
    if (ends.some((name) => (lstatSync(`${folder}/${name}`, { throwIfNoEntry: false })?.mode ?? 0) & 0o200))
      return "program";
    if (!ends.includes("0")) return "shell";
    return pipeSource(pipe, Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${ancestor}/status`, "utf8"))?.[1]));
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
