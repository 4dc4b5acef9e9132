/** How long each screen of the terminal UI takes to open, on a small input and on a large one. */
import { writeLongTask } from "../support/long-task";
import { call } from "../support/model";
import { ctrl, KEY, pasted } from "../support/terminal";
import { type Agent, BATON, Seat } from "./agents";
import type { Figures } from "./figures";
import type { InstantModel } from "./model";
import { open } from "./terminal";

const SIZES = {
  small: { tasks: 10, steps: 10, lines: 40, pasteLines: 10 },
  large: { tasks: 10_000, steps: 10_000, lines: 20_000, pasteLines: 20_000 },
};
/** 50 bytes, so that the large paste is 1 MB. */
const LINE = "const total = add(first, second); // a remark ...\n";
/** Lets the work that a screen leaves behind end before the next is timed. */
const REST_MS = 200;

export async function screens(agent: Agent, model: InstantModel): Promise<Figures> {
  const figures: Figures = {};
  for (const [size, { tasks, steps, lines, pasteLines }] of Object.entries(SIZES)) {
    await using seat = await Seat.open(agent, model.url);
    await writeLongTask(seat, "A short job", 1, tasks);
    await writeLongTask(seat, "A long job", steps);
    await seat.run([BATON, "ls"]);
    const content = Array.from({ length: lines }, (_, at) => `const v${at} = add(${at}, 2);\n`).join("");
    model.begin(
      (turn) => [call("write", { path: "big.ts", content }), { text: "Written." }][turn] ?? { text: "Read." },
    );
    const start = performance.now();
    await using ui = open(seat);
    figures[`Screen: task list, ${size}, ms`] = (await ui.shows("A long job")) - start;
    const press = async (keys: string, wanted: string) => {
      await Bun.sleep(REST_MS);
      const sent = performance.now();
      ui.type(keys);
      return (await ui.shows(wanted)) - sent;
    };
    const time = async (screen: string, keys: string, wanted: string) => {
      figures[`Screen: ${screen}, ${size}, ms`] = await press(keys, wanted);
    };
    const back = () => press(KEY.escape, "? keys");

    await time("command menu", "/", "/help");
    await time("help", "help\r", "Commands and keys");
    await back();
    await time("devices", "/devices\r", "── Devices");
    await back();
    await time("history", ctrl("r"), "\n  A long job");
    await back();
    await time("task picker", ctrl("f"), "Open ›");
    await time("a key in the picker", "l", "Open › l");
    await press("ong", "▸ A long job");
    await time("transcript", KEY.enter, `    step ${steps}`);
    await time("search that finds nothing", `${ctrl("f")}zq`, "no match");
    await back();
    await time("recovery", "/recover\r", "── Recovery");
    await back();
    await time("audit tree", "/audit\r", "── Audit");
    await time("a key in the audit tree", `${KEY.down}z`, "› z");
    await time("a step's account", `\x7f${KEY.enter}`, "── Step");

    await press("/new\r", "Describe a new task");
    await time("card of a diff", "write it\r", "Allow once");
    await time("a key under that card", "z", "› z");
    await press("\x7f", "Tell the agent");
    await Bun.sleep(500);
    await press("1\r", "Written.");
    await time("unfolded diff", ctrl("o"), `v${lines - 1} =`);
    await press(`${ctrl("o")}z`, "› z");
    await time("diff", "\x7f/diff\r", "── Changes");
    await press("/artifacts\r", "▸ big.ts");
    await time("artifact", KEY.enter, "── big.ts");
    await back();
    await time("paste", pasted(`${LINE.repeat(pasteLines - 1)}the end`), "the end");
    await time("a key after the paste", "z", "the endz");
    await time("sending the paste", KEY.enter, "● Read.");
  }
  return figures;
}
