/** The tools that only a phone has: photo, share and location. Each needs an approval, and the browser's permission. */
import * as z from "zod/mini";
import { Refusal } from "../../../sync/refusal";
import { needToWrite } from "../../agent/files/folder";
import type { Result, StepContext, Tool } from "../../agent/ports";
import type { TaskState } from "../../task/state";
import { PHONE_OWNER_WORDING } from "../../task/wording/phone-owner";
import type { HostContext } from "./context";
import type { PhoneFolder } from "./folder";
import { pictureOf } from "./picture";
import type { UserActionRequest } from "./user-actions";

const FIX_MS = 20_000;
const FIX_AGE_MS = 60_000;

const reason = z.optional(z.string());
const Photo = z.object({ of: z.string(), path: z.optional(z.string()), reason });
const Share = z.object({ path: z.string(), reason });
const Location = z.object({ reason });

async function send(
  context: HostContext,
  state: TaskState,
  request: UserActionRequest,
  { signal, output }: StepContext,
): Promise<Result> {
  await output(`${PHONE_OWNER_WORDING[state.language].awaitsUser(context.device.self.card.name)}\n`);
  return context.userActions.begin(state.id, request, signal).result;
}

const photoTool = (context: HostContext, folder: PhoneFolder): Tool<z.infer<typeof Photo>> => ({
  name: "photo",
  description:
    "Have the user take or pick a photo, and see it. of says what to show. With path, also save it as a new file.",
  schema: Photo,
  async plan({ of, path, reason }, state) {
    const file = path ? folder.locate(path) : undefined;
    if (file && (!file.inside || (await folder.open(file))))
      throw new Refusal(`${file.name} exists, or is outside the workspace. Choose a new path in it.`);
    const take = async (chosen: File, { changed }: StepContext): Promise<Result> => {
      const picture = await pictureOf(chosen);
      if (!picture) throw new Refusal(PHONE_OWNER_WORDING[state.language].noPicture(chosen.name));
      const { format, bytes } = picture;
      const isSaved = file && (await folder.put(file, null, bytes));
      if (isSaved) changed?.({ added: [file.name], changed: [], deleted: [], isWhole: true });
      const fate = isSaved ? "saved as" : "not saved, because there is now a";
      return {
        ok: true,
        text: `The user's photo (${format})${file ? `, ${fate} ${file.name}` : ""}.`,
        images: [picture],
      };
    };
    return {
      need: {
        boundaries: file ? ["phone:photo", "edit"] : ["phone:photo"],
        cautions: file ? needToWrite(file).cautions : [],
        command: false,
      },
      action: { kind: "photo", text: of, target: file?.real, reason },
      inputs: [],
      check: "repeat",
      execute: (execution) =>
        send(context, state, { kind: "photo", take: (chosen) => take(chosen, execution) }, execution),
    };
  },
});

const shareTool = (context: HostContext, folder: PhoneFolder): Tool<z.infer<typeof Share>> => ({
  name: "share",
  description: "Have the user share a file with another app, or save it on the phone.",
  schema: Share,
  async plan({ path, reason }, state) {
    const located = folder.locate(path);
    const opened = await folder.open(located);
    if (!opened) throw new Refusal(`There is no file ${located.name}.`);
    return {
      need: { boundaries: ["phone:share", "read"], cautions: ["send"], command: false },
      action: { kind: "share", text: located.name, target: located.real, reason },
      inputs: [{ path: located.name, hash: await opened.hash() }],
      execute(execution) {
        const name = located.name.slice(located.name.lastIndexOf("/") + 1);
        const file = new File([opened.read().slice()], name, { type: sharedTypeOf(name) });
        return send(context, state, { kind: "share", file }, execution);
      },
    };
  },
});

/** Browsers share only a few types of file. Any other can still be saved. */
function sharedTypeOf(name: string): string {
  const [, ending = ""] = /\.(\w+)$/.exec(name.toLowerCase()) ?? [];
  if (/^(png|jpe?g|gif|webp)$/.test(ending)) return `image/${ending.replace("jpg", "jpeg")}`;
  return ending === "pdf" ? "application/pdf" : ending === "csv" ? "text/csv" : "text/plain";
}

const locationTool = (context: HostContext): Tool<z.infer<typeof Location>> => ({
  name: "location",
  description: "Get the phone's position.",
  schema: Location,
  plan: async ({ reason }, state) => ({
    need: { boundaries: ["phone:location"], cautions: [], command: false },
    action: { kind: "location", text: PHONE_OWNER_WORDING[state.language].position, reason },
    inputs: [],
    check: "repeat",
    execute: (execution) => locate(context, state, execution),
  }),
});

async function locate(
  { userActions }: HostContext,
  state: TaskState,
  { signal, output }: StepContext,
): Promise<Result> {
  const permission = await navigator.permissions.query({ name: "geolocation" });
  const { userAction, result } = userActions.begin(state.id, { kind: "location", retry }, signal);
  const found = ({ coords: { latitude, longitude, accuracy } }: GeolocationPosition) =>
    userAction.finish({
      ok: true,
      text: `Latitude ${latitude}, longitude ${longitude}, within ${Math.round(accuracy)} m.`,
    });
  function failed({ code, message, PERMISSION_DENIED }: GeolocationPositionError): void {
    if (code !== PERMISSION_DENIED) userAction.finish({ ok: false, text: `The phone found no position. ${message}` });
    else if (!userAction.refusal && userActions.open.has(userAction)) {
      const refusal = PHONE_OWNER_WORDING[state.language].locationRefused;
      userActions.refuse(userAction, refusal);
      void output(`${refusal}\n`);
    }
  }
  function retry(): void {
    navigator.geolocation.getCurrentPosition(found, failed, { timeout: FIX_MS, maximumAge: FIX_AGE_MS });
  }
  permission.onchange = () => permission.state === "granted" && retry();
  if (!signal.aborted) retry();
  return result.finally(() => {
    permission.onchange = null;
  });
}

export const phoneTools = (context: HostContext, folder: PhoneFolder): Tool[] => [
  photoTool(context, folder),
  shareTool(context, folder),
  locationTool(context),
];
