import { Failure, toFailure } from '../../events/failure.js';
import { declareSecretValues } from '../../events/secrets.js';
import type { Notify, Schedule } from '../schedule.js';
import { mail, mailSecrets, mailServer } from './email.js';
import type { NotificationBody } from './message.js';
import { post, webhookAddress, webhookSecrets } from './webhook.js';

export type NotificationChannel = 'webhook' | 'email';

export interface Sending {
  /** The same for every attempt, so that a receiver can tell a repeat. */
  readonly id: string;
  readonly channel: NotificationChannel;
  readonly notify: Notify;
  readonly message: NotificationBody;
  readonly signal: AbortSignal;
}

/** Makes one attempt. It may return a note on a delivery that was not complete. */
export type Send = (sending: Sending) => Promise<string | void>;

export const send: Send = async ({ id, channel, notify, message, signal }) => {
  if (channel === 'webhook' && notify.webhook) return post(notify.webhook, id, message, signal);
  if (channel === 'email' && notify.email.length > 0)
    return mail(notify.email, id, message, signal);
  throw new Failure({ kind: 'NotDelivered', message: `the schedule has no ${channel} any more` });
};

export function channelsOf({ webhook, email }: Notify): NotificationChannel[] {
  return [...(webhook ? (['webhook'] as const) : []), ...(email[0] ? (['email'] as const) : [])];
}

export function hideChannelSecrets({ webhook }: Notify): void {
  declareSecretValues([...mailSecrets(), ...(webhook ? webhookSecrets(webhook) : [])]);
}

/** What the environment lacks, so that it is heard of before a notification is needed. */
export function missingSettings(schedules: Iterable<Schedule>): Failure[] {
  return [...schedules].flatMap(({ name, notify }) =>
    channelsOf(notify).flatMap((channel) => {
      try {
        if (channel === 'email') mailServer();
        else webhookAddress(notify.webhook!);
        return [];
      } catch (thrown) {
        const failure = toFailure(thrown);
        return failure.with({ message: `${name} cannot notify: ${failure.message}` });
      }
    }),
  );
}
