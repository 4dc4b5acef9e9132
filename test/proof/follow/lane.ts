/** Runs trials one after another on one set of devices, or a new one after a failure, in a network namespace that has only loopback. */
import type { Project } from "./projects";
import { openScene } from "./scene";
import { type Loss, trial } from "./trial";

const { project, losses }: { project: Project; losses: Loss[] } = await Bun.file(process.argv[2]).json();
if (!Bun.spawnSync(["ip", "link", "set", "lo", "up"], { env: { PATH: `${process.env.PATH}:/usr/sbin:/sbin` } }).success)
  throw new Error("There is no loopback.");
const waiting = [...losses.entries()];
while (waiting.length > 0) {
  await using scene = await openScene(project);
  for (let next = waiting.shift(); next; next = waiting.shift()) {
    const [index, loss] = next;
    try {
      console.log(`passed ${await trial(scene, project, loss, `fix-${index}`)}`);
    } catch (error) {
      console.log(`FAILED ${JSON.stringify(loss)}`, error);
      process.exitCode = 1;
      break;
    }
  }
}
