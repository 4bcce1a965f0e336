/** Something that starts invocations. The host stops all of them in two steps. */
export interface Listener {
  /** Starts nothing more, and settles when what is running has ended. */
  drain(): Promise<void>;
  /** Releases the messages of invocations that did not end in time. */
  abandon?(): Promise<void>;
}
