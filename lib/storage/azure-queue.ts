import type { PeekedMessageItem, QueueClient, QueueSendMessageResponse } from "@azure/storage-queue";
import { call, type ServiceError, type CallTarget } from "./azure-call.js";
import { checkBatchSize, checkMessageBody, messageBody, queueSeconds } from "./checks.js";
import type { Queue, QueuedMessage, ReceivedMessage } from "./ports.js";

const neverExpires = -1;

function queued(item: PeekedMessageItem): QueuedMessage {
  const { messageText: body, messageId: id, insertedOn: insertedAt, dequeueCount } = item;
  return { body, id, insertedAt, dequeueCount };
}

function isLeaseLost({ code }: ServiceError): boolean {
  return code === "MessageNotFound" || code === "PopReceiptMismatch";
}

export function azureQueue(name: string, target: CallTarget, client: QueueClient): Queue {
  function put(body: string, visibilityTimeout: number): Promise<QueueSendMessageResponse> {
    return call(target, (abortSignal) =>
      client.sendMessage(body, { visibilityTimeout, messageTimeToLive: neverExpires, abortSignal }),
    );
  }

  return {
    name,
    async create() {
      await call(
        target,
        (abortSignal) => client.create({ abortSignal }),
        ({ code }) => code === "QueueAlreadyExists",
      );
    },
    async send(text, delaySeconds = 0) {
      await put(messageBody(text), queueSeconds(delaySeconds));
    },
    async sendLeased(text, leaseSeconds) {
      const { messageId: id, popReceipt } = await put(messageBody(text), queueSeconds(leaseSeconds, 1));
      return { id, popReceipt };
    },
    async sendBody(body) {
      checkMessageBody(body);
      await put(body, 0);
    },
    async approximateCount() {
      const properties = await call(target, (abortSignal) => client.getProperties({ abortSignal }));
      return properties.approximateMessagesCount ?? 0;
    },
    async peek(numberOfMessages) {
      checkBatchSize(numberOfMessages);
      const reply = await call(target, (abortSignal) =>
        client.peekMessages({ numberOfMessages, abortSignal }),
      );
      return reply.peekedMessageItems.map(queued);
    },
    async receive(numberOfMessages, leaseSeconds) {
      checkBatchSize(numberOfMessages);
      const visibilityTimeout = queueSeconds(leaseSeconds, 1);
      const reply = await call(target, (abortSignal) =>
        client.receiveMessages({ numberOfMessages, visibilityTimeout, abortSignal }),
      );
      return reply.receivedMessageItems.map((item): ReceivedMessage => ({
        ...queued(item),
        popReceipt: item.popReceipt,
        expiresAt: item.expiresOn,
        nextVisibleAt: item.nextVisibleOn,
      }));
    },
    async hide({ id, popReceipt }, seconds) {
      const reply = await call(
        target,
        // An update without a body leaves the text as it is.
        (abortSignal) =>
          client.updateMessage(id, popReceipt, undefined, queueSeconds(seconds), { abortSignal }),
        isLeaseLost,
      );
      return reply?.popReceipt;
    },
    async delete({ id, popReceipt }) {
      await call(target, (abortSignal) => client.deleteMessage(id, popReceipt, { abortSignal }), isLeaseLost);
    },
  };
}
