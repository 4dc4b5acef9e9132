/** The control methods for chat channels. Their code loads on first use, or at start-up if one is on. */
import * as z from "zod/mini";
import { memoize } from "../../../sync/memoize";
import { Refusal } from "../../../sync/refusal";
import { WORDING } from "../../task/wording";
import type { Agents } from "../chat/conversation";
import { SERVICE_NAMES } from "../chat/services";
import { startTask } from "../computer/start-task";
import { isSendingInput } from "../desktop/detect-own-input";
import type { Variables } from "../os/variables";
import type { AssistantApi } from "./assistant";
import type { ApiContext } from "./context";
import { method, ShellVariables } from "./method";
import { requirePerson } from "./require-person";
import { storeUploads } from "./uploads";

const OfService = z.object({ service: z.enum(SERVICE_NAMES) });
const FromShell = z.extend(OfService, { variables: ShellVariables });
const Pairing = z.extend(FromShell, {
  role: z.optional(z.enum(["view", "steer"])),
  passMs: z.optional(z.number().check(z.positive())),
  inFile: z.boolean(),
});

/** The chat's own app may be open on this computer's screen. */
function refuseOwnInput(): void {
  if (isSendingInput()) throw new Refusal(WORDING.en.refused.synthetic, "synthetic");
}

export type ChatApi = ReturnType<typeof chatApiOf>;

export function chatApiOf(
  { device, home, computer, net }: Pick<ApiContext, "device" | "home" | "computer" | "net">,
  { assistant, speakerOf }: AssistantApi,
  variables: Variables,
) {
  const agents: Agents = {
    assistant,
    speaker: (key, limits) => speakerOf({ key, requirePerson: refuseOwnInput }, variables, limits),
    start: (account, spec, files) =>
      startTask(device, computer, { ...spec, account }, { variables, attach: (task) => attach(task, files) }),
  };
  const attach = storeUploads.bind(null, device.platform.blobs);
  const open = memoize(async () => {
    const [{ Chats }, { notifier }] = await Promise.all([import("../chat"), net()]);
    return Chats.open({ device, home, masker: computer.masker, notifier, agents, attach });
  });

  return {
    open,
    api: {
      chats: method(z.object({}), async () =>
        (await device.platform.store.get("chat")) ? (await open()).status() : [],
      ),
      /** The tokens that neither the shell nor the saved keys have. */
      chatTokens: method(FromShell, async ({ service, variables }) => (await open()).missing(service, variables)),
      chatPair: method(Pairing, async ({ service, variables, inFile, ...invitation }, session) => {
        requirePerson(session);
        return (await open()).pair(service, variables, inFile, invitation);
      }),
      chatPaired: method(OfService, async ({ service }) => (await open()).paired(service)),
      chatOff: method(OfService, async ({ service }) => (await open()).off(service)),
    },
  };
}
