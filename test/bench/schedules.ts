/** What schedules cost a daemon, with none, one and as many as it keeps, and how punctual a reminder is. */
import { ok } from "node:assert";
import { connectIfRunning } from "../../src/client/connect";
import { homeOf } from "../../src/host/home/home";
import { MAX_SCHEDULES } from "../../src/host/schedules";
import { service } from "../support/push";
import { schedulesOf } from "../support/schedules";
import { until, world } from "../support/world";
import { type Figures, timed } from "./figures";
import { megabytesOf } from "./usage";

export async function schedules(): Promise<Figures> {
  await using w = await world();
  using ntfy = service();
  const laptop = w.device("laptop");
  const figures: Figures = {};
  for (const count of [0, 1, MAX_SCHEDULES - 1]) {
    const had = (await schedulesOf(laptop)).length;
    const daemon = await connectIfRunning(homeOf(laptop.env));
    ok(daemon);
    const common = { language: "en", variables: {} } as const;
    for (let made = had; made < count; made++) {
      const request = { when: `every monday at 9:${10 + (made % 50)}`, goal: "stand up", reminder: true };
      const { id } = await daemon.call("proposeSchedule", { ...common, request });
      await daemon.call("changeSchedule", { ...common, id, action: "approve" });
    }
    daemon.close();
    await laptop.kill();
    figures[`${count} schedules: \`baton ls\`, cold, ms`] = await timed(() => laptop.ok(["ls"]));
    figures[`${count} schedules: \`baton schedule\`, ms`] = await timed(() => laptop.ok(["schedule"]));
    figures[`${count} schedules: the daemon, MB`] = megabytesOf((await laptop.pid()) ?? 0);
  }
  await laptop.ok(["notify", "ntfy", ntfy.url]);
  const { next } = await laptop.json(["schedule", "in 2s", "--remind", "--yes", "stretch"]);
  await until(() => ntfy.posts.length > 0);
  figures["From a due time to its notification, ms"] = Date.now() - next;
  return figures;
}
