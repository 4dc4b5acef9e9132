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
import { Role } from "../../sync/group/roles";
import { messageOf } from "../../sync/refusal";
import { confirm } from "../pages/decision";
import type { Page, Ui } from "../pages/page";
import { type Line, type Style, spaces, span, widthOf, wrap } from "../text";
import { WORDS } from "../wording";

const MIN_TEXT_CELLS = 24;

export function showPairing(ui: Ui, args: string[]): Promise<void> {
  const text = { type: "string" } as const;
  const flag = { type: "boolean" } as const;
  const options = { listen: text, url: text, role: text, for: text, tailscale: flag, only: flag, page: flag };
  const { for: length, role, ...route } = parseArgs({ args, options }).values;
  const passMs = length === undefined ? undefined : passLength(length);
  if (role !== undefined && !Role.safeParse(role).success)
    throw new Error(`Follow --role with one of: ${Role.options.join(", ")}`);
  return invite(ui, { ...route, role: Role.safeParse(role).data, passMs, variables: variables() });
}

async function invite(ui: Ui, params: Params<"pair">): Promise<void> {
  const pairing = await ui.connection.call("pair", params);
  const { link, route } = pairing;
  const lan = route.kind === "loopback" ? lanAddress(networkInterfaces()) : undefined;
  const code = renderUnicodeCompact(link, { border: 2, invert: true })
    .split("\n")
    .map((row) => [span(row, "scannable")]);
  const { pairing: words, term } = WORDS[ui.language];
  const wording = PAIRING_WORDING[ui.language];
  const paragraphs: [string, Style][] = [
    [words.title, "bold"],
    ...[...routeWarnings(pairing, wording), ...(route.kind === "loopback" ? [words.local] : [])].map(
      (paragraph): [string, Style] => [paragraph, "warn"],
    ),
    ...pairingNotes(pairing, wording).map((paragraph): [string, Style] => [paragraph, "plain"]),
  ];
  let showsLink = false;
  let isOpen = true;
  const page: Page = {
    isBare: true,
    lines(width, height) {
      const fits = !showsLink && code.length <= height && widthOf(code[0] ?? []) + MIN_TEXT_CELLS <= width;
      const margin = fits ? widthOf(code[0] ?? []) + 2 : 0;
      const keys = [showsLink ? words.copied : words.copy, lan && words.lan, words.back].filter(Boolean);
      const small: [string, Style][] = fits || showsLink ? [] : [[words.enlarge, "warn"]];
      const text = [
        ...[...paragraphs, ...small].flatMap(([paragraph, style]) => [
          ...wrap([span(paragraph, style)], width - margin),
          [],
        ]),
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
      if (text === "c") ui.terminal.copy(link);
      if (text === "c") showsLink = !showsLink;
      if (text !== "l" || !lan) return text === "c";
      ui.back();
      const run = () => invite(ui, { ...params, listen: lan });
      confirm(ui, { title: words.useLan, lines: [wording.exposed], run });
      return true;
    },
    close() {
      isOpen = false;
    },
  };
  ui.open(page);
  ui.connection.call("paired", {}).then(
    (device) => {
      if (!isOpen) return;
      ui.back(page);
      if (device) ui.showMessage(words.paired(device.name, term[device.role]), "good");
      else ui.showMessage(words.unused, "bad");
    },
    (error) => ui.showMessage(messageOf(error), "bad"),
  );
}
