/** An expected "no". Its message is for the user: it names the cause and, where there is one, the fix. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly code = "refused",
  ) {
    super(message);
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** Runs a decoder of outside data, whose own errors would not say what was wrong. `what` begins the sentence. */
export function decoded<T>(what: string, decode: () => T): T {
  try {
    return decode();
  } catch (error) {
    throw error instanceof Refusal ? error : new Refusal(`${what} is malformed.`);
  }
}
