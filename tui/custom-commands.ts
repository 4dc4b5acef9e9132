/** The custom commands of the open task, or of the folder that new tasks start in, for the menu and the input line. */
import { variables } from "../src/client/connect";
import type { ListedCommand } from "../src/task/messages/command-list";
import { plain } from "../src/task/plain";
import type { OfferedCommand } from "./input/completion";
import type { BasePage, Ui } from "./pages/page";

/** A menu that is opened later than this shows the files as they are then. */
const FRESH_MS = 2000;

const known = new WeakMap<BasePage, { at: number; list: ListedCommand[] }>();

/** Null if the device that has them is out of reach. */
export function customCommands({ base, starter, connection }: Ui): Promise<ListedCommand[] | null> {
  const { owner, folder } = starter.choices;
  const place = base.task ? { task: base.task.state.id } : { owner, folder };
  return connection.call("commands", { ...place, variables: variables() });
}

/** Those known so far. The menu is rebuilt if a newer list differs. One with a name in `taken` goes by its alias. */
export function offeredCustomCommands(ui: Ui, taken: string[]): OfferedCommand[] {
  if (ui.base.name === "assistant") return [];
  const cached = known.getOrInsert(ui.base, { at: 0, list: [] });
  if (Date.now() - cached.at > FRESH_MS) {
    cached.at = Date.now();
    // With no list a name can still be typed, and entering it says what is wrong.
    void customCommands(ui)
      .catch(() => null)
      .then((list) => {
        if (!list || Bun.deepEquals(list, cached.list)) return;
        cached.list = list;
        ui.composer.refresh();
      });
  }
  return cached.list.flatMap(({ name, aliases = [], takes, description }) => {
    const free = [name, ...aliases].find((one) => !taken.includes(one));
    const offered = { takes: takes && plain(takes), description: plain(description), values: () => [] };
    return free ? { ...offered, name: plain(free), awaitsText: !!takes } : [];
  });
}
