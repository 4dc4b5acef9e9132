/** The QR code and link that pair another device. It takes the whole screen, which a code needs at 80x24. */
import { networkInterfaces } from "node:os";
import { parseArgs } from "node:util";
import { renderUnicodeCompact } from "uqr";
import { variables } from "../../src/client/connect";
import type { Params } from "../../src/client/connection";
import { pairingNotes, routeWarnings } from "../../src/client/pairing-notes";
import { passLength } from "../../src/client/pass-length";
import { lanAddress } from "../../src/host/net/address";
import { PAIRING_WORDING } from "../../src/task/wording/pairing";
import { messageOf } from "../../sync/refusal";
import { Role } from "../../sync/roster";
import { confirm } from "../pages/decision";
import type { Page, Stage } from "../pages/page";
import { type Line, type Style, spaces, span, widthOf, wrap } from "../text";
import { WORDS } from "../wording";

const MIN_TEXT_CELLS = 24;

export function showPairing(stage: Stage, args: string[]): Promise<void> {
  const text = { type: "string" } as const;
  const options = { listen: text, url: text, role: text, for: text, tailscale: { type: "boolean" } } as const;
  const { for: length, role, ...route } = parseArgs({ args, options }).values;
  const passMs = length === undefined ? undefined : passLength(length);
  if (role !== undefined && !Role.safeParse(role).success)
    throw new Error(`Follow --role with one of: ${Role.options.join(", ")}`);
  return invite(stage, { ...route, role: Role.safeParse(role).data, passMs, variables: variables() });
}

async function invite(stage: Stage, params: Params<"pair">): Promise<void> {
  const pairing = await stage.connection.call("pair", params);
  const { link, route } = pairing;
  const lan = route.kind === "loopback" ? lanAddress(networkInterfaces()) : undefined;
  const code = renderUnicodeCompact(link, { border: 2, invert: true })
    .split("\n")
    .map((row) => [span(row, "scannable")]);
  const { pairing: say, term } = WORDS[stage.language];
  const wording = PAIRING_WORDING[stage.language];
  const paragraphs: [string, Style][] = [
    [say.title, "bold"],
    ...pairingNotes(pairing, wording).map((words): [string, Style] => [words, "plain"]),
    ...[...routeWarnings(pairing, wording), ...(route.kind === "loopback" ? [say.local] : [])].map(
      (words): [string, Style] => [words, "warn"],
    ),
  ];
  let showsLink = false;
  let isOpen = true;
  const page: Page = {
    isBare: true,
    lines(width, height) {
      const fits = !showsLink && code.length <= height && widthOf(code[0] ?? []) + MIN_TEXT_CELLS <= width;
      const margin = fits ? widthOf(code[0] ?? []) + 2 : 0;
      const keys = [showsLink ? say.copied : say.copy, lan && say.lan, say.back].filter(Boolean);
      const small: [string, Style][] = fits || showsLink ? [] : [[say.enlarge, "warn"]];
      const text = [
        ...[...paragraphs, ...small].flatMap(([words, style]) => [...wrap([span(words, style)], width - margin), []]),
        ...wrap([span(link, "accent")], width - margin, { exact: true }),
      ];
      const hint = wrap([span(keys.join(" · "), "faint")], width - margin);
      const side: Line[] = [...text.slice(0, Math.max(0, height - hint.length - 1)), [], ...hint];
      if (!fits) return side;
      return Array.from({ length: height }, (_, row) => [
        ...(code[row] ?? [spaces(margin - 2)]),
        spaces(2),
        ...(side[row] ?? []),
      ]);
    },
    hint: () => "",
    key({ text }) {
      if (text === "c") stage.terminal.copy(link);
      if (text === "c") showsLink = !showsLink;
      if (text !== "l" || !lan) return text === "c";
      stage.back();
      const run = () => invite(stage, { ...params, listen: lan });
      confirm(stage, { title: say.useLan, lines: [wording.exposed], run });
      return true;
    },
    close() {
      isOpen = false;
    },
  };
  stage.open(page);
  stage.connection.call("paired", {}).then(
    (device) => {
      if (!isOpen) return;
      stage.back(page);
      if (device) stage.tell(say.paired(device.name, term[device.role]), "good");
      else stage.tell(say.unused, "bad");
    },
    (error) => stage.tell(messageOf(error), "bad"),
  );
}
