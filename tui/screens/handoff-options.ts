/** Reads `/handoff DEVICE [FOLDER]` and the options that a declined handoff names. A value may hold spaces. */
import { BOUNDARY_FORMS, type Boundary, isBoundary } from "../../src/task/boundary";
import { parseChoices } from "../../src/task/conflicts";
import { Refusal } from "../../sync/refusal";

const boundariesIn = (list = ""): Boundary[] =>
  list.split(",").map((word) => {
    if (isBoundary(word)) return word;
    throw new Refusal(`--allow takes ${BOUNDARY_FORMS.join(", ")}.`);
  });

export function parseHandoff(line: string) {
  const [start = "", ...flags] = line.trim().split(/\s+(?=--)/);
  const [, device, dir] = /^\S+\s+(\S+)(?:\s+(.+))?$/s.exec(start) ?? [];
  if (!device) throw new Refusal("Name the device, such as: /handoff desk");
  const options: {
    dir?: string;
    model?: string;
    exclude?: string[];
    include?: string[];
    allow?: Boundary[];
    anyway?: true;
    now?: true;
  } = { dir };
  const conflicts: string[] = [];
  for (const flag of flags) {
    const [, name, , value] = /^--(\w+)[\s=]*(['"]?)(.*)\2$/s.exec(flag) ?? [];
    if ((name === "anyway" || name === "now") && !value) options[name] = true;
    else if ((name === "dir" || name === "model") && value) options[name] = value;
    else if ((name === "exclude" || name === "include") && value) options[name] = [...(options[name] ?? []), value];
    else if (name === "allow") options.allow = [...(options.allow ?? []), ...boundariesIn(value)];
    else if (name === "conflicts") conflicts.push(value ?? "");
    else
      throw new Refusal(
        "/handoff takes --allow BOUNDARY, --conflicts CHOICE, --dir FOLDER, --exclude PATTERN, --include PATTERN, --model NAME, --anyway and --now.",
      );
  }
  return { device, ...options, ...parseChoices(conflicts) };
}
