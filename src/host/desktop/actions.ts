/** What the model may ask of the desktop, and how each request reads on a card. */
import * as z from "zod/mini";
import { Refusal } from "../../../sync/refusal";
import { commandLine } from "../../task/plain";
import { joinKeys, parseChords } from "./chords";

const MAX_TYPED_CHARS = 20_000;
const MAX_SCROLL_NOTCHES = 100;
const MAX_WAIT_SECONDS = 60;

const maybe = z.optional;
const Notches = z.number().check(z.gte(-MAX_SCROLL_NOTCHES), z.lte(MAX_SCROLL_NOTCHES));

/** Flat, because some vendors refuse a union at the top of a tool's schema. */
export const DesktopArguments = z.object({
  action: z.enum(["screenshot", "move", "click", "drag", "scroll", "key", "type", "windows", "focus", "launch"]),
  x: maybe(z.number()),
  y: maybe(z.number()),
  to_x: maybe(z.number()),
  to_y: maybe(z.number()),
  button: maybe(z.enum(["left", "right", "middle"])),
  count: maybe(z.literal([1, 2, 3])),
  dx: maybe(Notches),
  dy: maybe(Notches),
  keys: maybe(z.union([z.string(), z.array(z.string())])),
  text: maybe(z.string()),
  window: maybe(z.string()),
  app: maybe(z.string()),
  args: maybe(z.array(z.string())),
  wait: maybe(z.number().check(z.gte(0), z.lte(MAX_WAIT_SECONDS))),
  reason: maybe(z.string()),
});
export type DesktopArguments = z.infer<typeof DesktopArguments>;

export interface Point {
  x: number;
  y: number;
}
export type Button = NonNullable<DesktopArguments["button"]>;

export type DesktopAction =
  | { action: "screenshot"; wait: number }
  | { action: "move"; at: Point }
  | { action: "click"; at: Point; button: Button; count: number }
  | { action: "drag"; at: Point; to: Point; button: Button }
  | { action: "scroll"; at?: Point; dx: number; dy: number }
  | { action: "key"; keys: string }
  | { action: "type"; text: string }
  | { action: "windows" }
  | { action: "focus"; window: string }
  | { action: "launch"; command: string[] };

export const isReadOnly = ({ action }: DesktopAction): boolean => action === "screenshot" || action === "windows";

export function parseAction(args: DesktopArguments): DesktopAction {
  const { action, button = "left", count = 1, dx = 0, dy = 0, wait = 0 } = args;
  const need = <K extends keyof DesktopArguments>(name: K) => {
    const value = args[name];
    if (value === undefined || value === "") throw new Refusal(`"${action}" needs "${name}".`);
    return value;
  };
  const at = () => ({ x: need("x"), y: need("y") });
  switch (action) {
    case "screenshot":
      return { action, wait };
    case "move":
      return { action, at: at() };
    case "click":
      return { action, at: at(), button, count };
    case "drag":
      return { action, at: at(), to: { x: need("to_x"), y: need("to_y") }, button };
    case "scroll":
      if (!dx && !dy) throw new Refusal(`"scroll" needs "dy" or "dx": notches down or right, negative for up or left.`);
      return { action, at: (args.x ?? args.y) === undefined ? undefined : at(), dx, dy };
    case "key": {
      const keys = joinKeys([need("keys")].flat());
      parseChords(keys);
      return { action, keys };
    }
    case "type":
      return { action, text: typable(need("text")) };
    case "windows":
      return { action };
    case "focus":
      return { action, window: need("window") };
    case "launch":
      return { action, command: [need("app"), ...(args.args ?? [])] };
  }
}

function typable(text: string): string {
  if (text.length > MAX_TYPED_CHARS) throw new Refusal(`Type at most ${MAX_TYPED_CHARS} characters in one step.`);
  const lines = text.replaceAll("\r\n", "\n");
  if (!lines.isWellFormed() || /[^\P{Cc}\n\t]/u.test(lines))
    throw new Refusal(`The text holds a control character that cannot be typed. Press such keys with "key".`);
  return lines;
}

const formatPoint = ({ x, y }: Point): string => `(${x}, ${y})`;

export function describeAction(act: DesktopAction): string {
  switch (act.action) {
    case "screenshot":
    case "windows":
      return act.action;
    case "move":
      return `move ${formatPoint(act.at)}`;
    case "click":
      return `click ${formatPoint(act.at)} ${act.button}${act.count > 1 ? ` ×${act.count}` : ""}`;
    case "drag":
      return `drag ${formatPoint(act.at)} → ${formatPoint(act.to)} ${act.button}`;
    case "scroll":
      return `scroll dx=${act.dx} dy=${act.dy}${act.at ? ` ${formatPoint(act.at)}` : ""}`;
    case "key":
      return `key ${act.keys}`;
    case "type":
      return `type ${act.text}`;
    case "focus":
      return `focus ${act.window}`;
    case "launch":
      return `launch ${commandLine(act.command)}`;
  }
}
