import { resolve as absolute } from "node:path";
import { Refusal } from "../../sync/refusal";
import { connect } from "../client/connect";
import type { Connection } from "../client/connection";
import type { Boundary } from "../task/boundary";
import { parseChoices } from "../task/conflicts";
import { plain } from "../task/plain";
import { WORDING } from "../task/wording";
import { findOrAdd } from "./add";
import { type Output, report } from "./print";
import { steer } from "./steer";

const CLEAR_LINE = "\r\x1b[K";
const LOGGED_MS = 2000;

export interface HandoffOptions extends Output {
  to?: string;
  dir?: string;
  model?: string;
  now?: boolean;
  yes?: boolean;
  anyway?: boolean;
  cancel?: boolean;
  dryRun?: boolean;
  conflicts?: string[];
  exclude?: string[];
  include?: string[];
  allow?: Boundary[];
}

export async function handoff(task: string, options: HandoffOptions): Promise<void> {
  const { to, now, exclude, include, anyway, model } = options;
  if (!to && !options.cancel) throw new Refusal("Name the device with --to DEVICE.", "usage");
  const choices = parseChoices(options.conflicts ?? []);
  const connection = await connect();
  if (!to)
    return steer(connection, task, { kind: "stay" }, options, (view) =>
      WORDING[view.language].event.withdraw(view.owner),
    );
  const view = await connection.call("show", { task });
  const key = await (options.dryRun
    ? connection.call("find", { device: to })
    : findOrAdd(connection, to, { yes: options.yes }));
  const dir = options.dir && (options.dir.startsWith("~") ? options.dir : absolute(options.dir));
  let { allow } = options;
  if (options.dryRun || (process.stdin.isTTY && process.stdout.isTTY && !options.yes && !options.json)) {
    const [{ chooseGrants, screenText }, screen] = await Promise.all([
      import("./handoff-preview"),
      connection.call("previewHandoff", { task, to: key, dir, allow, include, exclude, model }),
    ]);
    if (options.dryRun) return report(options, screen, () => screenText(screen, new Set(allow)));
    allow = await chooseGrants(screen, allow);
  }
  if (view.currentStep && !now && !options.json)
    console.error(`${WORDING[view.language].finishingFirst(to)}. To cut it short, add --now.`);
  const clear = options.json ? undefined : await showProgress(connection, view.id);
  await steer(
    connection,
    task,
    { kind: "handoff", to: key, dir, now, ...choices, exclude, include, allow, anyway, model },
    options,
    ({ language, owner, arrival }) => {
      clear?.();
      return plain([WORDING[language].event.claim(owner), ...arrival].join("\n"));
    },
  ).finally(clear);
}

/** Redraws one line on a terminal, and otherwise logs a line every 2 s. Returns a function that clears the bar. */
async function showProgress(connection: Connection, task: string): Promise<() => void> {
  const { stderr } = process;
  let shownAt = 0;
  const stop = connection.events.on((notice) => {
    if (notice.event !== "live" || notice.piece.source !== "progress") return;
    if (!stderr.isTTY && Date.now() - shownAt < LOGGED_MS) return;
    shownAt = Date.now();
    stderr.write(stderr.isTTY ? `${CLEAR_LINE}${plain(notice.piece.text)}` : `${plain(notice.piece.text)}\n`);
  });
  await connection.call("progress", { task });
  return () => {
    stop();
    if (stderr.isTTY && shownAt) stderr.write(CLEAR_LINE);
    shownAt = 0;
  };
}
