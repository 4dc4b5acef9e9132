/** What a command typed after `!` printed, as a file that goes with the user's next line. */
import type { Watched } from "../../src/client/connection";
import type { Upload } from "../../src/task/messages/screen";
import { oneLine, plain } from "../../src/task/plain";
import { OUTPUT_TYPE } from "../../src/task/records";
import { typedLine } from "../../src/task/state";
import { banner } from "../../src/task/view/status-lines";

const NAME_CHARS = 40;

export const outputName = ({ state }: Watched): string => `$ ${oneLine(typedLine(state), NAME_CHARS)}`;

export function outputOf(command: Watched): Upload {
  const { state, live } = command;
  const [step] = state.steps;
  const receipt = step?.receipt;
  const printed = (receipt ? receipt.body?.output : (live?.text ?? banner(state))) ?? "";
  const exit = receipt?.ctl.exit;
  const end = typeof exit === "number" ? `exit status ${exit}` : (step?.outcome ?? "not started");
  const text = `$ ${typedLine(state)}\n${plain(printed).trimEnd()}\n[${end}]\n`;
  return { name: outputName(command), type: OUTPUT_TYPE, base64: Buffer.from(text).toBase64() };
}
