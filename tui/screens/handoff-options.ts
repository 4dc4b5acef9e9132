/** Reads `/handoff DEVICE [FOLDER]` and the options that a declined handoff names. A value may hold spaces. */
import { ConflictChoice } from "../../src/task/records";
import { Refusal } from "../../sync/refusal";

export function parseHandoff(line: string) {
  const [start = "", ...flags] = line.trim().split(/\s+(?=--)/);
  const [, device, dir] = /^\S+\s+(\S+)(?:\s+(.+))?$/s.exec(start) ?? [];
  if (!device) throw new Refusal("Name the device, such as: /handoff desk");
  const options: {
    dir?: string;
    model?: string;
    conflicts?: ConflictChoice;
    exclude?: string[];
    anyway?: true;
    now?: true;
  } = { dir };
  for (const flag of flags) {
    const [, name, , value] = /^--(\w+)[\s=]*(['"]?)(.*)\2$/s.exec(flag) ?? [];
    if ((name === "anyway" || name === "now") && !value) options[name] = true;
    else if ((name === "dir" || name === "model") && value) options[name] = value;
    else if (name === "exclude" && value) options.exclude = [...(options.exclude ?? []), value];
    else if (name === "conflicts") {
      options.conflicts = ConflictChoice.safeParse(value).data;
      if (!options.conflicts) throw new Refusal(`Follow --conflicts with one of: ${ConflictChoice.options.join(", ")}`);
    } else
      throw new Refusal(
        "/handoff takes --conflicts CHOICE, --dir FOLDER, --exclude PATTERN, --model NAME, --anyway and --now.",
      );
  }
  return { device, ...options };
}
