const labels: Readonly<Record<string, string>> = {
  ExecutionStarted: "Started",
  ExecutionCompleted: "Ended",
  ExecutionTerminated: "Terminated",
  ExecutionSuspended: "Suspended",
  ExecutionResumed: "Resumed",
  TaskScheduled: "Activity called",
  TaskCompleted: "Activity completed",
  TaskFailed: "Activity failed",
  SubOrchestrationInstanceCreated: "Child called",
  SubOrchestrationInstanceCompleted: "Child completed",
  SubOrchestrationInstanceFailed: "Child failed",
  TimerCreated: "Timer set",
  TimerFired: "Timer fired",
  EventRaised: "Event received",
  EventSent: "Event sent",
  GenericEvent: "Discarded",
};

/** A history row's type, as people say it. */
export function eventLabel(type: string): string {
  return labels[type] ?? type;
}
