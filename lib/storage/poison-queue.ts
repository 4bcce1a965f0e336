/** Where the queue trigger sets messages aside. A poison queue has none, nor has a queue whose name leaves no room. */
export function poisonQueueName(queueName: string): string | undefined {
  const name = `${queueName}-poison`;
  return queueName.endsWith("-poison") || name.length > 63 ? undefined : name;
}
