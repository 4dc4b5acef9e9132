/** The symbol before each kind of line of an audit tree, in `baton audit` and in the terminal UI. */
export const MARKS = { run: "◆", input: ">", reply: "<", ask: "?", step: "▸", event: "·", detail: " ", flag: "!" };
