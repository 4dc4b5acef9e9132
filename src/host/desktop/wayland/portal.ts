/** A session of xdg-desktop-portal's RemoteDesktop, with one monitor shared through its ScreenCast. */
import * as z from "zod/mini";
import { Refusal } from "../../../../sync/refusal";
import { BUS, type Bus, type BusObject } from "../../os/dbus";
import type { Size } from "../window-system";

const PORTAL = { destination: "org.freedesktop.portal.Desktop", path: "/org/freedesktop/portal/desktop" };
const REMOTE_DESKTOP = { ...PORTAL, interface: "org.freedesktop.portal.RemoteDesktop" };
const SCREEN_CAST = { ...PORTAL, interface: "org.freedesktop.portal.ScreenCast" };
const [KEYBOARD_AND_POINTER, MONITOR, UNTIL_REVOKED] = [3, 1, 2];
const CONSENT_MS = 120_000;

const NOT_SHARED =
  "The user did not share the desktop. In its dialog they must choose a monitor and allow remote interaction.";

/** dbus-native gives a variant as its type and a list of one value, and a dictionary as a list of pairs. */
const Variant = z.pipe(
  z.tuple([z.unknown(), z.tuple([z.unknown()])]),
  z.transform(([, [value]]) => value),
);
const Options = z.pipe(
  z.array(z.tuple([z.string(), Variant])),
  z.transform((pairs) => Object.fromEntries(pairs)),
);
const Signal = z.object({ sender: z.string(), path: z.string(), member: z.string(), body: z.optional(z.unknown()) });
const Response = z.tuple([z.number(), Options]);
const Stream = z.tuple([z.number(), z.pipe(Options, z.object({ size: z.tuple([z.number(), z.number()]) }))]);
const Started = z.object({
  devices: z.literal(KEYBOARD_AND_POINTER),
  streams: z.tuple([Stream]),
  restore_token: z.optional(z.string()),
});

type Option = [name: string, value: [signature: string, value: unknown]];

export interface PortalSession {
  /** The monitor's PipeWire node. */
  node: number;
  /** In the compositor's logical pixels, which pointer positions use too. */
  size: Size;
  /** Starts the next session with no dialog. It works once. */
  restoreToken: string | undefined;
  /** The user can stop the sharing, and GNOME does when the screen locks. */
  isClosed(): boolean;
  /** Calls one of RemoteDesktop's `Notify` methods. */
  notify(event: string, signature: string, ...values: number[]): Promise<void>;
}

export async function offersRemoteDesktop(bus: Bus): Promise<boolean> {
  const properties = { ...PORTAL, interface: "org.freedesktop.DBus.Properties" };
  return bus.call(properties, "Get", "ss", REMOTE_DESKTOP.interface, "AvailableDeviceTypes").then(
    (types) => (Number(Variant.parse(types)) & KEYBOARD_AND_POINTER) === KEYBOARD_AND_POINTER,
    () => false,
  );
}

/** Waits for the user to answer the desktop's own dialog. Closing `bus` ends the session, and takes the dialog away. */
export async function startSession(bus: Bus, token: string | undefined, signal: AbortSignal): Promise<PortalSession> {
  const portal = await bus.call(BUS, "GetNameOwner", "s", PORTAL.destination);
  const answer = { name: "", ...Promise.withResolvers<unknown>() };
  let isClosed = false;
  await bus.subscribe(`type='signal',sender='${PORTAL.destination}'`, (message) => {
    const { sender, path, member, body } = Signal.safeParse(message).data ?? {};
    if (sender !== portal) return;
    if (member === "Response" && path?.endsWith(`/${answer.name}`)) answer.resolve(body);
    isClosed ||= member === "Closed";
  });
  const giveUp = AbortSignal.any([signal, bus.lost, AbortSignal.timeout(CONSENT_MS)]);
  giveUp.addEventListener("abort", () => answer.resolve([1, []]));

  /** The result comes later, as a signal from an object that is named for `handle_token`. */
  async function request(object: BusObject, name: string, signature: string, values: string[], options: Option[]) {
    if (giveUp.aborted) throw new Refusal(NOT_SHARED);
    Object.assign(answer, { name }, Promise.withResolvers());
    await bus.call(object, name, `${signature}a{sv}`, ...values, [...options, ["handle_token", ["s", name]]]);
    const [code, results] = Response.parse(await answer.promise);
    if (code !== 0) throw new Refusal(NOT_SHARED);
    return results;
  }

  const created = await request(REMOTE_DESKTOP, "CreateSession", "", [], [["session_handle_token", ["s", "baton"]]]);
  const session = String(created.session_handle);
  const devices: Option[] = [
    ["types", ["u", KEYBOARD_AND_POINTER]],
    ["persist_mode", ["u", UNTIL_REVOKED]],
  ];
  if (token) devices.push(["restore_token", ["s", token]]);
  await request(REMOTE_DESKTOP, "SelectDevices", "o", [session], devices);
  await request(SCREEN_CAST, "SelectSources", "o", [session], [["types", ["u", MONITOR]]]);
  const started = Started.safeParse(await request(REMOTE_DESKTOP, "Start", "os", [session, ""], [])).data;
  if (!started) throw new Refusal(NOT_SHARED);
  const [[node, { size }]] = started.streams;
  return {
    node,
    size: { width: size[0], height: size[1] },
    restoreToken: started.restore_token,
    isClosed: () => isClosed || bus.lost.aborted,
    async notify(event, signature, ...values) {
      if (isClosed)
        throw new Refusal("The desktop is no longer shared: the user stopped that, or the screen is locked.");
      await bus.call(REMOTE_DESKTOP, `Notify${event}`, `oa{sv}${signature}`, session, [], ...values);
    },
  };
}
