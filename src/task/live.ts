/** Passing messages: the model's words and a command's output as they come. They are never stored. */

export const LIVE_TAIL_CHARS = 16_384;

export interface LivePiece {
  task: string;
  /** The record that this text follows: the step's intent, or the head when the model was called. */
  after: string;
  source: "model" | "stdout" | "stderr";
  /** How much of this stream came before. */
  offset: number;
  text: string;
}

/** The end of the latest stream. */
export interface Live extends LivePiece {
  /** When its last piece arrived, on this device's clock. */
  at: number;
}

export function extendLive(live: Live | undefined, piece: LivePiece, at: number): Live {
  const follows = live?.after === piece.after && live.offset + live.text.length === piece.offset;
  const whole = follows ? live.text + piece.text : piece.text;
  const text = whole.slice(-LIVE_TAIL_CHARS);
  return { ...piece, at, text, offset: piece.offset + piece.text.length - text.length };
}
