/** Keeps secrets out of records, streams and what the model sees: known values, and whatever has a secret's shape. */
import { utf8 } from "../../../sync/bytes";
import type { Span } from "./passwords";
import { KEY_END, KEY_START, MAX_KEY_CHARS } from "./private-key";
import { holdsSecret, isShortSecret, isWorthMasking, looksRandom } from "./secret-names";
import { findSecrets } from "./secret-shapes";

export const MASK = "[masked secret]";
/** How much of the last two lines that have been passed on is kept, to recognise a name before its value. */
const CONTEXT_CHARS = 400;
/** An unfinished word that is longer than this is no token, and is passed on. */
const MAX_HELD_CHARS = 8192;
/** An unfinished word that can be shown at once: a prompt, a progress mark, or too little of a token to matter. */
const PLAIN_WORD = /^(\p{L}{0,8}|[\d.]{0,6})[^\w=]*$/u;
const JSON_STRING = /"(?:[^"\\]|\\.)*"/g;

/** The secrets among some variables: by their names, and by their shapes, such as a password inside a URL. */
export function secretsIn(variables: Readonly<Record<string, string | undefined>>): string[] {
  return Object.entries(variables).flatMap(([name, value = ""]) => {
    if (holdsSecret(name, value)) return value;
    const password = /^\w[\w+.-]*:\/\/[^:@/]*:([^@/]+)@/.exec(value)?.[1];
    return password ?? findSecrets(value).map((span) => value.slice(...span));
  });
}

function masked(text: string, spans: Span[]): string {
  const starts = [0, ...spans.map(([, end]) => end)];
  return starts.map((start, index) => text.slice(start, spans[index]?.[0])).join(MASK);
}

export interface MaskingStream {
  push(piece: string): string;
  end(): string;
}

export class Masker {
  private own: string[] = [];
  /** These are masked as shapes are: no call is refused for one, and no patch is changed. */
  private readonly ownShort = new Set<string>();
  private readonly scopes = new Map<string, Masker>();

  constructor(private readonly parent?: Masker) {}

  /** Longest first, so that one secret inside another leaves nothing of either. */
  private get values(): string[] {
    return this.parent ? [...this.parent.values, ...this.own].sort((a, b) => b.length - a.length) : this.own;
  }

  private get short(): string[] {
    return [...(this.parent?.short ?? []), ...this.ownShort];
  }

  /** A masker that also knows one folder's secrets. A password there may be an ordinary word everywhere else. */
  within(folder: string): Masker {
    const scope = this.scopes.get(folder) ?? new Masker(this);
    this.scopes.set(folder, scope);
    return scope;
  }

  /** What looks generated can be masked everywhere without harm, so the parent learns that. */
  learn(values: Iterable<string>): void {
    const given = [...values];
    for (const value of given.filter(isShortSecret)) this.ownShort.add(value);
    const worthy = given.filter(isWorthMasking);
    const shared = this.parent ? worthy.filter(looksRandom) : [];
    this.parent?.learn(shared);
    const all = [...this.own, ...worthy.filter((value) => !shared.includes(value))];
    this.own = [...new Set(all)].sort((a, b) => b.length - a.length);
  }

  /** Masks only the values that it has learnt. */
  known(text: string): string {
    return this.values.reduce((rest, value) => rest.replaceAll(value, MASK), text);
  }

  /** `authored` is what the model itself wrote. A shape in there is no secret of the user's, and a card must show it. */
  text(text: string, authored = ""): string {
    const rest = this.known(text);
    const spans = findSecrets(rest, this.short).filter((span) => !authored.includes(rest.slice(...span)));
    return masked(rest, spans);
  }

  /** A masker of the same values, for bytes that are written one to a character. */
  bytewise(): Masker {
    const masker = new Masker();
    masker.learn(this.values.map((value) => Array.from(utf8(value), (byte) => String.fromCharCode(byte)).join("")));
    return masker;
  }

  /** Masks known values in JSON, in whose strings they may be escaped. For a model's own calls, which must stay whole. */
  json(json: string): string {
    return this.values.reduce((rest, value) => rest.replaceAll(JSON.stringify(value).slice(1, -1), MASK), json);
  }

  /** Masks shapes too, in valid JSON that may quote files or output. */
  foreignJson(json: string): string {
    return json.replace(JSON_STRING, (literal) => JSON.stringify(this.text(JSON.parse(literal))));
  }

  /** Masks a text that arrives in pieces, holding back an end that could be the start of a secret. */
  stream(): MaskingStream {
    const [first, second] = [this.knownStream(), shapeStream(() => this.short)];
    return { push: (piece) => second.push(first.push(piece)), end: () => second.push(first.end()) + second.end() };
  }

  knownStream(): MaskingStream {
    let held = "";
    return {
      push: (piece) => {
        const text = this.known(held + piece);
        const safe = text.length - this.openEnd(text);
        held = text.slice(safe);
        return text.slice(0, safe);
      },
      end: () => held,
    };
  }

  private openEnd(text: string): number {
    let longest = 0;
    for (const value of this.values) {
      const first = value.charAt(0);
      let start = text.indexOf(first, Math.max(0, text.length - value.length + 1));
      while (start !== -1 && !value.startsWith(text.slice(start))) start = text.indexOf(first, start + 1);
      if (start !== -1) longest = Math.max(longest, text.length - start);
    }
    return longest;
  }
}

/** Where the part of a text starts that may be an unfinished secret: a private key with no end yet, or the last word. */
function unfinishedAt(text: string, short: string[]): number {
  const from = Math.max(0, text.length - MAX_KEY_CHARS);
  const key = [...text.slice(from).matchAll(KEY_START)].at(-1);
  const isOpen = key && !text.includes(KEY_END, from + key.index);
  // A line with a space in it is no part of a key, but for the headers of an encrypted one.
  if (isOpen && !/\n(?![\w-]+: ).*\S +\S.*\n/.test(text.slice(from + key.index))) return from + key.index;
  let start = text.length;
  while (start > 0 && text.length - start <= MAX_HELD_CHARS && /[!-~]/.test(text.charAt(start - 1))) start--;
  const header = text.lastIndexOf("-----BEGIN ");
  if (header >= 0 && /^[-A-Z\d ]{0,50}$/.test(text.slice(header))) return header;
  const word = text.slice(start);
  const isValue = /([:=]|bearer|basic|password) +$/i.test(text.slice(Math.max(0, start - 12), start));
  const isPlain = PLAIN_WORD.test(word) && !isValue && !short.some((value) => value.startsWith(word));
  const held = word.length > MAX_HELD_CHARS || isPlain ? text.length : start;
  // An escape character stays with its sequence, or a view would spell it out.
  return text[held - 1] === "\x1b" ? held - 1 : held;
}

function shapeStream(short: () => string[]): MaskingStream {
  let [context, held] = ["", ""];
  function release(text: string, end: number): string {
    const from = context.length;
    const spans = findSecrets(text.slice(0, end), short())
      .filter((span) => span[1] > from)
      .map(([start, stop]): Span => [Math.max(0, start - from), stop - from]);
    const passed = text.slice(Math.max(0, end - CONTEXT_CHARS), end);
    [context, held] = [passed.split("\n").slice(-2).join("\n"), text.slice(end)];
    return masked(text.slice(from, end), spans);
  }
  return {
    push(piece) {
      const text = context + held + piece;
      return release(text, Math.max(context.length, unfinishedAt(text, short())));
    },
    end: () => release(context + held, context.length + held.length),
  };
}
