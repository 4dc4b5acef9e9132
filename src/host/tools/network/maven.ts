/** The repositories that Maven will use, and the logins that the user's settings.xml has for their ids. */
import { join } from "node:path";
import { zoneOf } from "../../../task/policy/addresses";
import { isWithin } from "../../../task/policy/paths";
import type { Destination } from "../../../task/shell/effects";
import type { ToolContext } from "../../home/tool-context";
import { tryReadText } from "../../os/fs";
import { basicLogin } from "../../os/http-login";
import { MAVEN_SETTINGS, settingsText } from "../../sandbox/settings";
import { type Route, takeLogin } from "./route";

const CENTRAL = "https://repo.maven.apache.org";
const ENTITIES: Record<string, string> = { lt: "<", gt: ">", amp: "&", quot: '"', apos: "'" };

const withoutComments = (xml = ""): string => xml.replace(/<!--.*?-->/gs, "");

/** The insides of the elements of these names, as in `a|b`. None of those that are read here can hold itself. */
const elements = (xml: string, names: string): string[] =>
  [...xml.matchAll(new RegExp(`<(${names})>(.*?)</\\1>`, "gs"))].map(([, , inside = ""]) => inside);

function field(xml: string, name: string, variables: ToolContext["variables"] = {}): string {
  const written = elements(xml, name)[0]?.trim() ?? "";
  const text =
    /^<!\[CDATA\[(.*)\]\]>$/s.exec(written)?.[1] ?? written.replace(/&(\w+);/g, (whole, key) => ENTITIES[key] ?? whole);
  return text.replace(/\$\{env\.(\w+)\}/g, (_, variable) => variables[variable] ?? "");
}

/** A password in braces is encrypted with Maven's master password, and is not used. */
function headerOf(server: string, variables: ToolContext["variables"]): string | undefined {
  const named = elements(server, "property").find((property) => /^authorization$/i.test(field(property, "name")));
  if (named) return field(named, "value", variables);
  const password = field(server, "password", variables);
  return password && !/^\{.*\}$/.test(password)
    ? basicLogin(field(server, "username", variables), password)
    : undefined;
}

export function mavenRoutes({ variables, workspace }: ToolContext, home: string, destination: Destination): Route[] {
  const { folder, publishes } = destination;
  const settings = withoutComments(settingsText(MAVEN_SETTINGS, home, variables));
  const pom = withoutComments(isWithin(workspace, folder) ? tryReadText(join(folder, "pom.xml")) : "");
  const mirrors = elements(settings, "mirror");

  function routeTo(repository: string, isUsers: boolean, writes = false): Route[] {
    const address = URL.parse(field(repository, "url", isUsers ? variables : {}));
    if (!address || !/^https?:$/.test(address.protocol)) return [];
    const server = elements(settings, "server").find((one) => field(one, "id") === field(repository, "id"));
    const { url, header = server && headerOf(server, variables) } = takeLogin(address);
    // A project's file can put any address to a server's id, and must not have its login sent in the clear.
    const isSafe = isUsers || url.protocol === "https:" || zoneOf(url.hostname) === "loopback";
    const login = header && isSafe ? { url: url.href, from: { header }, writes, isAsked: !isUsers } : undefined;
    return isUsers || login || writes ? [{ url, isUsers, login }] : [];
  }

  const listed = (xml: string) => elements(xml, "repository|pluginRepository|snapshotRepository");
  const deployed = publishes ? elements(pom, "distributionManagement").flatMap(listed) : [];
  return [
    ...[...mirrors, ...listed(settings)].flatMap((one) => routeTo(one, true)),
    ...elements(pom, "repositories|pluginRepositories")
      .flatMap(listed)
      .flatMap((one) => routeTo(one, false)),
    ...deployed.flatMap((one) => routeTo(one, false, true)),
    ...(mirrors.length > 0 ? [] : [{ url: new URL(CENTRAL) }]),
  ];
}
