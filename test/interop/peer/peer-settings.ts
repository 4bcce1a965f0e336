export interface PeerSettings {
  connectionString: string;
  /** Letters and digits, starting with a letter. */
  hub: string;
  partitions?: number;
  partitionManager?: "table" | "blob" | "legacyBlob";
  extendedSessions?: boolean;
  maxPollingMs?: number;
  allowReplayingTerminalInstances?: boolean;
  /** As the 1.x storage provider wrote them. */
  base64Messages?: boolean;
  /** Keeps the inputs of activities and children in history. */
  storeInputs?: boolean;
  /** Plain peer only: failures as `FailureDetails`, in place of a serialized exception. */
  failureDetails?: boolean;
  maxActivities?: number;
  maxOrchestrations?: number;
  controlQueueBufferThreshold?: number;
  /**
   * Extension peer only: the worker runs the real queue trigger on this queue, and no orchestrations. Each
   * delivery is a call of the activity "Queued", whose tag is the message and whose input is its dequeue count.
   */
  queueTrigger?: { queue: string; maxDequeueCount: number };
}

/** The runtime's own defaults, but for quick polling and room for many activities that are told to wait. */
export const defaultSettings = {
  partitions: 4,
  partitionManager: "table",
  extendedSessions: false,
  maxPollingMs: 200,
  allowReplayingTerminalInstances: false,
  base64Messages: false,
  storeInputs: false,
  failureDetails: true,
  maxActivities: 100,
  maxOrchestrations: 100,
  controlQueueBufferThreshold: 256,
} satisfies Partial<PeerSettings>;
