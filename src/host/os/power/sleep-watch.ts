/** What each system's watch for sleep is given. */
export interface SleepWatch {
  /** The system waits for this before it sleeps, up to a limit of its own. */
  beforeSleep(): Promise<void>;
  afterWake(): void;
  /** The next sleep will be announced. */
  onReady(): void;
  until: AbortSignal;
}
