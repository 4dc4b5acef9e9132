/** Whether a setting holds a secret, judged by its name together with its value. */

/** Whatever such a setting holds is a secret. Names are compared in SCREAMING_SNAKE_CASE. */
const CERTAIN =
  /(PASSWORD|PASSWD|PASSPHRASE|SECRET|TOKEN|CREDENTIALS?|APIKEY|(^|_)(PASS|PAT|AUTHORIZATION)|_PWD|(API|PRIVATE|SECRET|ACCESS|MASTER|SIGNING|ENCRYPTION|LICENSE)_KEY(_BASE)?)(_?\d+)?$/;
/** `SORT_KEY` and `TOKEN_FIELD` hold ordinary words, so for these the value decides. */
const POSSIBLE = /(^|_)(KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASS|CREDENTIALS?|AUTH|SESSION|COOKIE|SALT|WEBHOOK)($|_)/;
const ABOUT_A_SECRET =
  /_(FILE|PATH|DIR|SOCK|UR[LI]|NAME|TYPE|HOST|DOMAIN|ENDPOINT|REGION|USER(NAME)?|EMAIL|PROVIDER|METHOD|MODE|DRIVER|BACKEND|ALGORITHM|ISSUER|AUDIENCE|PREFIX|TTL|EXPIRY|EXPIRES(_IN)?|TIMEOUT|ENABLED|ADDRESS|SESSION_ID|PUBLIC_KEY)$/;
/** Default values of development set-ups. They guard nothing, and masking them would garble code that uses the word. */
const DEFAULT_VALUE =
  /^(password\d*|postgres(ql)?|localhost|development|production|disabled|required|undefined|change[-_]?me|placeholder|(secret|api)[-_]?key|wordpress|rabbitmq|keycloak|minioadmin|12345678)$/i;
const SHORT_DEFAULT =
  /^(root|admin|guest|user|test|dev|demo|mysql|redis|mongo|ollama|foo|bar|baz|dummy|fake|token|pass(wd)?|pwd?|secret|true|false|yes|no|on|off|null|nil|none|empty|unset|auto|prompt|\d{1,3}|1234(56?)?)$/i;

/** Shorter values occur in ordinary text too often to be masked wherever they stand. */
export const MIN_SECRET_CHARS = 8;
const MIN_SHORT_CHARS = 4;
const MIN_RANDOM_CHARS = 16;
/** Generated text changes between digits and cases more often than this. Words and identifiers change less often. */
const MAX_RANDOM_RUN_CHARS = 3.2;

const screaming = (name: string): string =>
  name
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .replace(/\W/g, "_")
    .toUpperCase();

export const isCertainName = (name: string): boolean => CERTAIN.test(screaming(name));

/** Whether a setting of this name may hold a secret. */
export function isSecretName(name: string): boolean {
  const spelt = screaming(name);
  return CERTAIN.test(spelt) || (POSSIBLE.test(spelt) && !ABOUT_A_SECRET.test(spelt));
}

/** Whether a value looks generated, so that no ordinary text would hold it by chance. */
export function looksRandom(value: string): boolean {
  if (value.length < MIN_RANDOM_CHARS || !/^[\w+=-][\w.+/=~-]*$/.test(value) || !/[A-Za-z\d]{12}/.test(value))
    return false;
  const runs = value.match(/[A-Z]?[a-z]+|[A-Z]+|\d+/g) ?? [];
  return runs.join("").length / runs.length < MAX_RANDOM_RUN_CHARS;
}

export const mixesDigits = (value: string): boolean => /\d/.test(value) && /[a-z]/i.test(value);

export const isDefaultValue = (value: string): boolean => DEFAULT_VALUE.test(value) || SHORT_DEFAULT.test(value);

export const isWorthMasking = (value: string): boolean => value.length >= MIN_SECRET_CHARS && !isDefaultValue(value);

export const isShortSecret = (value: string): boolean =>
  value.length >= MIN_SHORT_CHARS && value.length < MIN_SECRET_CHARS && !isDefaultValue(value);

export const holdsSecret = (name: string, value: string): boolean =>
  isCertainName(name) ||
  (isSecretName(name) && (looksRandom(value) || (value.length >= MIN_RANDOM_CHARS && mixesDigits(value))));
