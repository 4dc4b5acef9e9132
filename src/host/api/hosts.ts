/** The control methods for ssh hosts and the public HTTPS address. The daemon always loads this, so it stays light. */
import * as z from "zod/mini";
import { Role } from "../../../sync/group/roles";
import { Hash } from "../../../sync/record";
import { SiteChoice } from "../../task/messages/peer-calls";
import { readConfig } from "../home/config";
import { SshHost } from "../net/ssh/command";
import { addHost, Enrolled, Enrollment, enrollHere } from "../net/ssh/enrollment";
import type { ApiContext } from "./context";
import { method, ShellVariables } from "./method";
import { requirePerson } from "./require-person";

const None = z.object({});

export function hostsApi({ home, device, computer, net }: Pick<ApiContext, "home" | "device" | "computer" | "net">) {
  const { roster, platform } = device;
  return {
    modelToCopy: method(z.object({ variables: ShellVariables }), async ({ variables }, session) => {
      requirePerson(session);
      const { modelToCopy } = await import("../setup/copy-model");
      return modelToCopy({ home, config: readConfig(home.config), variables, masker: computer.masker });
    }),
    enrollment: method(None, (_, session) => {
      requirePerson(session);
      return { card: roster.self, only: !roster.isAdmin, revoked: [...roster.revoked] };
    }),
    enroll: method(Enrollment, async (enrollment, session) => {
      requirePerson(session);
      return enrollHere((await net()).mesh, enrollment);
    }),
    addHost: method(
      z.object({ host: SshHost, enrolled: Enrolled, role: z.optional(Role) }),
      async ({ host, enrolled, role }, session) => {
        requirePerson(session);
        return addHost((await net()).mesh, platform, host, enrolled, role);
      },
    ),
    sshSocket: method(None, async () => (await net()).sshSocket()),
    siteOf: method(z.object({ device: z.optional(z.string()) }), ({ device: name }) => {
      const key = name === undefined ? device.key : roster.find(name);
      const destination = /^ssh:(.*)/.exec(roster.allowed[key]?.url ?? "")?.[1];
      return { key, name: roster.name(key), destination, page: roster.group.page?.url };
    }),
    serve: method(z.object({ key: Hash, choice: z.nullable(SiteChoice) }), async ({ key, choice }, session) => {
      requirePerson(session);
      return (await net()).serve(key, choice);
    }),
  };
}
