/** The registries that cargo will use, and the user's tokens for them. */
import { join } from "node:path";
import { parse } from "smol-toml";
import * as z from "zod/mini";
import { zoneOf } from "../../../task/policy/addresses";
import { isWithin } from "../../../task/policy/paths";
import type { Destination } from "../../../task/shell/effects";
import type { ToolContext } from "../../home/tool-context";
import { tryReadText } from "../../os/fs";
import { settingsText } from "../../sandbox/settings";
import { type Route, takeLogin } from "./route";

export const CRATES_IO = ["https://index.crates.io", "https://static.crates.io"];
const CRATES_IO_API = "https://crates.io";

const text = z.optional(z.string());
const Config = z.object({
  registry: z.optional(z.object({ token: text, default: text })),
  registries: z.optional(z.record(z.string(), z.object({ index: text, token: text }))),
  source: z.optional(z.record(z.string(), z.object({ registry: text, "replace-with": text }))),
});

function configIn(toml = ""): z.infer<typeof Config> {
  try {
    return Config.parse(parse(toml.trimStart()));
  } catch {
    // cargo will say what is wrong with it.
    return {};
  }
}

const urlOf = (index = ""): URL | undefined => URL.parse(/https?:\/\/.*/.exec(index)?.[0] ?? "") ?? undefined;

export function cargoRoutes({ variables, workspace }: ToolContext, home: string, destination: Destination): Route[] {
  const { folder, addresses, publishes } = destination;
  const read = (name: string) =>
    configIn(settingsText(`.cargo/${name}.toml`, home, variables) ?? settingsText(`.cargo/${name}`, home, variables));
  const [users, saved] = [read("config"), read("credentials")];
  const projects = configIn(isWithin(workspace, folder) ? tryReadText(join(folder, ".cargo/config.toml")) : "");
  const target = publishes ? (addresses[0] ?? users.registry?.default ?? "crates-io") : undefined;
  const inShell = Object.keys(variables).flatMap(
    (name) => /^CARGO_REGISTRIES_(\w+)_INDEX$/.exec(name)?.[1]?.toLowerCase().replaceAll("_", "-") ?? [],
  );

  const names = new Set([...Object.keys({ ...users.registries, ...projects.registries }), ...inShell]);
  const registries = [...names].flatMap((name): Route[] => {
    const prefix = `CARGO_REGISTRIES_${name.toUpperCase().replaceAll("-", "_")}`;
    const own = urlOf(variables[`${prefix}_INDEX`] ?? users.registries?.[name]?.index);
    const address = own ?? urlOf(projects.registries?.[name]?.index);
    if (!address) return [];
    const [variable, isUsers] = [`${prefix}_TOKEN`, !!own];
    const token = variables[variable] ?? saved.registries?.[name]?.token ?? users.registries?.[name]?.token;
    const { url, header = token } = takeLogin(address);
    // A project's file can put any address to a registry's name, and must not have its token sent in the clear.
    if (!header || !(isUsers || url.protocol === "https:" || zoneOf(url.hostname) === "loopback"))
      return [{ url, isUsers }];
    const login = { from: { header }, variable, writes: name === target, isAsked: !isUsers };
    // Downloads and the API lie beside the index.
    return [url.href, url.origin].map((under) => ({ url, isUsers, login: { ...login, url: under } }));
  });

  const mirrors = Object.values(users.source ?? {}).flatMap(({ registry }) => urlOf(registry) ?? []);
  const usual = users.source?.["crates-io"]?.["replace-with"] ? [] : CRATES_IO;
  const token = variables.CARGO_REGISTRY_TOKEN ?? saved.registry?.token ?? users.registry?.token;
  const login = token
    ? { url: CRATES_IO_API, from: { header: token }, variable: "CARGO_REGISTRY_TOKEN", writes: true }
    : undefined;
  return [
    ...registries,
    ...mirrors.map((address): Route => {
      const { url, header } = takeLogin(address, home);
      return { url, isUsers: true, login: header ? { url: url.origin, from: { header }, writes: false } : undefined };
    }),
    ...usual.map((address) => ({ url: new URL(address) })),
    ...(target === "crates-io" ? [{ url: new URL(CRATES_IO_API), login }] : []),
  ];
}
