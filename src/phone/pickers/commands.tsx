/** The custom commands that match a line that starts with a slash, as rows to tap. */
import { listCommands } from "../../agent/device/command-lists";
import { parseLine } from "../../task/commands";
import type { CommandQuery } from "../../task/messages/command-list";
import { visible } from "../../task/plain";
import { useLoaded, usePhone } from "../components/hooks";

export interface CommandRowsProps extends CommandQuery {
  owner: string;
  text: string;
  setText(text: string): void;
}

/** Whether baton would take the name for a command of its own. One that lacks its argument throws. */
function isBuiltIn(name: string): boolean {
  try {
    return parseLine(`/${name}`).kind !== "send";
  } catch {
    return true;
  }
}

export function CommandRows({ task, folder, owner, text, setText }: CommandRowsProps) {
  const { device } = usePhone();
  const { value = [] } = useLoaded(() => listCommands(device, { task, folder, owner }), [task, folder, owner]);
  const typed = text.slice(1).toLowerCase();
  const rows = value.flatMap((command) => {
    const name = [command.name, ...(command.aliases ?? [])].find((one) => !isBuiltIn(one));
    return name?.toLowerCase().includes(typed) ? { ...command, name } : [];
  });
  if (rows.length === 0) return null;
  rows.sort((a, b) => Number(b.name.startsWith(typed)) - Number(a.name.startsWith(typed)));
  return (
    <div class="models commands">
      {rows.map(({ name, takes = "", description }) => (
        <button key={name} type="button" onClick={() => setText(`/${name} `)}>
          {visible(`/${name} ${takes}`)}
          <small>{visible(description)}</small>
        </button>
      ))}
    </div>
  );
}
