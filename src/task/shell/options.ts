/** Splits a program's arguments into options and operands, by the usual conventions. */

export interface Options {
  /** `-rf` gives `-r` and `-f`. */
  flags: { name: string; value?: string }[];
  operands: string[];
}

/** `valued` lists the options that take a value. With `ordered`, all that follows the first operand is an operand. */
export function optionsOf(args: string[], valued: string[], ordered = false): Options {
  const flags: Options["flags"] = [];
  const operands: string[] = [];
  for (let at = 0; at < args.length; at++) {
    const arg = args[at] ?? "";
    const isOperand = arg === "-" || !arg.startsWith("-");
    if (arg === "--" || (isOperand && ordered)) {
      return { flags, operands: operands.concat(args.slice(isOperand ? at : at + 1)) };
    }
    if (isOperand) operands.push(arg);
    else if (valued.includes(arg)) flags.push({ name: arg, value: args[++at] });
    else if (arg.startsWith("--")) {
      const equals = arg.indexOf("=");
      flags.push(equals < 0 ? { name: arg } : { name: arg.slice(0, equals), value: arg.slice(equals + 1) });
    } else {
      for (let letter = 1; letter < arg.length; letter++) {
        const name = `-${arg[letter]}`;
        const takesValue = valued.includes(name);
        flags.push(takesValue ? { name, value: arg.slice(letter + 1) || args[++at] } : { name });
        if (takesValue) break;
      }
    }
  }
  return { flags, operands };
}

/** Rules write their lists as words with spaces between. */
export const listOf = (words = ""): string[] => words.split(" ").filter(Boolean);
