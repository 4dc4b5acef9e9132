/** The agent's view of exclusive resources, and those that the config names. */
import * as z from "zod/mini";
import { Refusal } from "../../../sync/refusal";
import { type Resources, runPathOf } from "../../agent/device/resources";
import type { Resource, Tool } from "../../agent/ports";
import type { QueueEntry } from "../../task/view/resource-queues";
import type { Config } from "../home/config";

const Arguments = z.object({ hold: z.optional(z.string()), release: z.optional(z.string()) });

/** The named resources that a command line needs: those with one of their `commands` anywhere in it. */
export const resourcesFor = (command: string, named: Config["resources"]): Resource[] =>
  Object.entries(named).flatMap(([name, { commands }]) =>
    commands.some((text) => command.includes(text)) ? { name } : [],
  );

export function resourcesTool(
  task: string,
  resources: Resources,
  named: Config["resources"],
): Tool<z.infer<typeof Arguments>> {
  const names = Object.keys(named);
  const who = (entry: QueueEntry) => (entry.task === task ? "this task" : `task ${entry.task?.slice(0, 8)}`);
  const describe = () =>
    resources
      .queues()
      .map(({ name, holder, waiters }) => {
        const held = holder ? `${who(holder)} since ${new Date(holder.since).toISOString()}` : "another daemon";
        return `${name}: held by ${held}; waiting: ${waiters.map(who).join(", ") || "none"}`;
      })
      .join("\n");
  return {
    name: "resources",
    description: `List who holds or waits for exclusive resources (${["desktop", ...names].join(", ")}), wait for and hold one, or release one when done with it.`,
    schema: Arguments,
    async plan({ hold, release }, _, { run }) {
      if (hold !== undefined && !names.includes(hold))
        throw new Refusal(`Only these can be held by name: ${names.join(", ") || "none"}. Using the desktop holds it.`);
      return {
        need: { boundaries: ["read"], cautions: [], command: false },
        action: { kind: "read", text: hold ? `hold ${hold}` : release ? `release ${release}` : "list" },
        inputs: [],
        check: "repeat",
        resources: hold ? [{ name: hold }] : [],
        async execute() {
          if (release) resources.release(runPathOf(task, run), release);
          return { ok: true, text: describe() || "Nothing is held." };
        },
      };
    },
  };
}
