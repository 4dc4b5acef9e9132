import { homeOf } from "../../src/host/home/home";
import { SCHEDULES_KEY } from "../../src/host/schedules/stored";
import type { ScheduleView } from "../../src/task/messages/schedules";
import { type TestDevice, until } from "./world";

const SHIFT = `
  import { Database } from "bun:sqlite";
  const [path, key, ms] = process.argv.slice(1);
  const db = new Database(path);
  const { value } = db.query("SELECT value FROM settings WHERE key = ?").get(key);
  const shift = (name, one) => (typeof one === "number" && /^(from|through|at|due)$/.test(name) ? one - ms : one);
  db.run("UPDATE settings SET value = ? WHERE key = ?", [JSON.stringify(JSON.parse(value, shift)), key]);
  db.close();`;

/** kill -9, and then as if so many hours went by: every time in the stored schedules moves back. */
export async function stayOff(device: TestDevice, hours: number): Promise<void> {
  await device.kill();
  // The odd second keeps a due time from landing on one that has been run.
  const ms = String(hours * 3_600_000 + 1000);
  const { success, stderr } = Bun.spawnSync([
    process.execPath,
    "-e",
    SHIFT,
    homeOf(device.env).database,
    SCHEDULES_KEY,
    ms,
  ]);
  if (!success) throw new Error(String(stderr));
}

export const schedulesOf = (device: TestDevice): Promise<ScheduleView[]> => device.json(["schedule"]);

/** Waits until the first schedule's history, oldest first, is this, and returns its newest entry. */
export const historyIs = (device: TestDevice, ...kinds: string[]) =>
  until(async () => {
    const [{ history }] = await schedulesOf(device);
    if (
      history
        .map(({ is }) => is)
        .reverse()
        .join() !== kinds.join()
    )
      throw new Error(JSON.stringify(history));
    return history[0];
  });
