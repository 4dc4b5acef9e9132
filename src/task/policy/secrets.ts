/** Keeps known secret values out of records, streams and what the model sees. */
import { utf8 } from "../../../sync/bytes";

export const MASK = "[masked secret]";
/** Shorter values occur in ordinary text too often to be masked. */
const MIN_SECRET_CHARS = 8;

const SECRET_NAME = /(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASS|PASSPHRASE|CREDENTIALS?|AUTH)($|_)/i;
const NOT_THE_SECRET =
  /_(FILE|PATH|DIR|SOCK|UR[LI]|NAME|TYPE|HOST|DOMAIN|ENDPOINT|REGION|USER(NAME)?|EMAIL|PROVIDER|METHOD|MODE|DRIVER|BACKEND|ALGORITHM|ISSUER|AUDIENCE|PREFIX|TTL|EXPIRY|EXPIRES(_IN)?|TIMEOUT|ENABLED)$/i;
/** Default values of development set-ups. They guard nothing, and masking them would garble code that uses the word. */
const DEFAULT_VALUE =
  /^(password|postgres(ql)?|localhost|development|production|disabled|required|undefined|change[-_]?me|placeholder|(secret|api)[-_]?key|wordpress|rabbitmq|keycloak|minioadmin|12345678)$/i;

/** Whether a variable of this name is taken to hold a secret. */
export const isSecretName = (name: string): boolean => SECRET_NAME.test(name) && !NOT_THE_SECRET.test(name);

/** The secrets among some variables: those with a telling name, and passwords inside URLs. */
export function secretsIn(variables: Readonly<Record<string, string | undefined>>): string[] {
  return Object.entries(variables).flatMap(([name, value = ""]) => {
    if (isSecretName(name)) return value;
    return /^\w[\w+.-]*:\/\/[^:@/]*:([^@/]+)@/.exec(value)?.[1] ?? [];
  });
}

export class Masker {
  private values: string[] = [];

  learn(values: Iterable<string>): void {
    const maskable = [...values].filter((value) => value.length >= MIN_SECRET_CHARS && !DEFAULT_VALUE.test(value));
    // Longest first, so that one secret inside another leaves nothing of either.
    this.values = [...new Set([...this.values, ...maskable])].sort((a, b) => b.length - a.length);
  }

  text(text: string): string {
    return this.values.reduce((masked, value) => masked.replaceAll(value, MASK), text);
  }

  /** A masker of the same secrets, for bytes that are written one to a character. */
  bytewise(): Masker {
    const masker = new Masker();
    masker.learn(this.values.map((value) => Array.from(utf8(value), (byte) => String.fromCharCode(byte)).join("")));
    return masker;
  }

  /** For text that is JSON, in whose strings a secret may be escaped. */
  json(json: string): string {
    return this.values.reduce((masked, value) => masked.replaceAll(JSON.stringify(value).slice(1, -1), MASK), json);
  }

  /** Masks a text that arrives in pieces, holding back an end that could be the start of a secret. */
  stream(): { push(piece: string): string; end(): string } {
    let held = "";
    return {
      push: (piece) => {
        const masked = this.text(held + piece);
        const safe = masked.length - this.openEnd(masked);
        held = masked.slice(safe);
        return masked.slice(0, safe);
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
