/** How a private key in PEM form starts and ends, and how long one can be. */
export const MAX_KEY_CHARS = 16_384;
export const KEY_START = /-----BEGIN [A-Z\d ]*PRIVATE KEY( BLOCK)?-----/g;
export const KEY_END = "-----END ";
