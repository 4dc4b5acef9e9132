/** A project's way to the phone, from the tap on "Move to this phone". */
import { ok, strictEqual } from "node:assert";
import { randomBytes } from "node:crypto";
import { call, hang } from "../support/model";
import { pairPhone } from "../support/phone";
import { until, world } from "../support/world";
import type { Figures } from "./figures";

const FILES = 200;
const FILE_BYTES = 8000;

/** The laptop is waiting for the model. The time ends when the model hears the result of the phone's first step. */
export async function toPhone(): Promise<Figures> {
  await using w = await world();
  const laptop = w.device("laptop");
  const source = () =>
    randomBytes(FILE_BYTES / 2)
      .toHex()
      .replace(/.{80}/g, "$&\n");
  const files = Object.fromEntries(Array.from({ length: FILES }, (_, n) => [`src/${n % 10}/${n}.ts`, source()]));
  const heard = Promise.withResolvers<number>();
  w.model.script([hang(), call("read", { path: "src/9/199.ts" })], ({ messages }) => {
    heard.resolve(Date.now());
    ok(messages.at(-1)?.text.includes(files["src/9/199.ts"]), "the phone read another text");
    return "Done.";
  });
  const task = await laptop.start("Move along", { cwd: w.repo(files) });
  await until(() => w.model.requests.length > 0);
  await using phone = await pairPhone(w, laptop);
  await phone.setModel();
  await phone.follow("Move along");
  await phone.sees(`All ${FILES} files come along`);
  const tapped = await phone.page
    .getByRole("button", { name: "Move to this phone" })
    .evaluate((button: HTMLElement) => {
      button.click();
      return Date.now();
    });
  const ms = (await heard.promise) - tapped;
  const { steps } = await laptop.reaches(task, "done");
  strictEqual(`${steps.map(({ device, outcome }) => `${device} ${outcome}`)}`, "phone ok");
  return { [`${FILES} files to the phone, tap to its first step's result, ms`]: ms };
}
