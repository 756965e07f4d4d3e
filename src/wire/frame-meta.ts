import { withoutSecrets } from '../events/credentials.js';
import { masked } from '../events/secrets.js';
import { Failure, FAILURE_CLASSES, type FailureClass } from '../events/failure.js';
import type { Meta } from '../values/item.js';
import { cancellation } from '../async/scope.js';
import { type Frame, frameName, FrameType, protocolError } from './frame.js';

/* The meta of ERR, CANCEL and LOG frames. */

export interface LogEntry {
  readonly level: string;
  readonly message: string;
  /** Set if and only if the level is `progress`. */
  readonly progress?: number | undefined;
  /** In a fused request: which of its caps it comes from. */
  readonly stage?: number | undefined;
  /** In a batch: which of its calls it comes from. */
  readonly call?: number | undefined;
}

const MAX_MESSAGE_LENGTH = 16_384;
const NO_MESSAGE = '(no message)';
const HINT = 'hint: ';
const KINDS = new Map([
  ['DEADLOCK', 'Deadlock'],
  ['COMMAND_TIMEOUT', 'ActivityTimeout'],
]);
/** The failure kinds that a relaying host may pass on in `capdag_kind`. */
const RELAYED_KINDS =
  /^(\w+Violation|ActivityTimeout|Cartridge(Unavailable|NotFound)|ProtocolError|PeerFailed)$/;

function clipped(message: string): string {
  if (message.length > MAX_MESSAGE_LENGTH)
    return `${message.slice(0, MAX_MESSAGE_LENGTH).toWellFormed()}…`;
  return message || NO_MESSAGE;
}

/** The protocol has one message, so the context and the hint travel as its further lines. */
export function failureMeta(failure: Failure): Meta {
  const { code, class: blame, message, context, hint, retryAfter } = failure;
  const lines = [message || NO_MESSAGE, ...context, ...(hint === undefined ? [] : [HINT + hint])];
  return {
    code: code ?? 'HANDLER_ERROR',
    attribution_class: blame,
    message: clipped(lines.join('\n')),
    ...(retryAfter !== undefined && { capdag_retry_after: retryAfter }),
  };
}

export function readFailure(meta: Meta): Failure {
  return readErr({ type: FrameType.ERR, id: 0, meta });
}

export function readErr(frame: Frame): Failure {
  const lines = text(frame, 'message').trim().split('\n');
  const hasHint = lines.length > 1 && lines.at(-1)!.startsWith(HINT);
  const hint = hasHint ? lines.pop()!.slice(HINT.length) : undefined;
  // Programs and libraries quote their input when they fail, and it may hold secrets.
  const [message = '', ...context] = withoutSecrets(lines.join('\n')).split('\n');
  const wait = Number(frame.meta?.capdag_retry_after);
  const retryAfter = wait >= 0 ? wait : undefined;
  const code = text(frame, 'code');
  const named = frame.meta?.capdag_kind;
  const relayed = typeof named === 'string' && RELAYED_KINDS.test(named) ? named : undefined;
  const kind = relayed ?? KINDS.get(code) ?? 'CartridgeExecutionFailed';
  return new Failure({ kind, code, class: classOf(frame), message, context, hint, retryAfter });
}

export function readCancel({ meta = {} }: Frame): Failure {
  const { code, attribution_class: blame, message } = meta;
  return cancellation(
    typeof code === 'string' && code !== '' ? code : 'CANCELLED',
    FAILURE_CLASSES.find((known) => known === blame) ?? 'internal',
    typeof message === 'string' && message !== '' ? message : 'the request was cancelled',
  );
}

export function logMeta({ level, message, progress, stage, call }: LogEntry): Meta {
  return progress === undefined
    ? { level, message: clipped(masked(message)), attribution_class: 'internal', stage, call }
    : { level, message: message && clipped(masked(message)), progress, stage };
}

export function readLog(frame: Frame): LogEntry {
  const level = text(frame, 'level');
  const stage = typeof frame.meta?.stage === 'number' ? frame.meta.stage : undefined;
  if (level !== 'progress') {
    classOf(frame);
    const call = typeof frame.meta?.call === 'number' ? frame.meta.call : undefined;
    return { level, message: text(frame, 'message'), stage, call };
  }
  const { progress, message } = frame.meta ?? {};
  if (typeof progress !== 'number' || typeof message !== 'string') {
    throw protocolError('a progress LOG needs a number and a message');
  }
  return { level, message, progress: Math.min(1, Math.max(0, progress || 0)), stage };
}

function text(frame: Frame, key: string): string {
  const value = frame.meta?.[key];
  if (typeof value === 'string' && value !== '') return value;
  throw protocolError(`a ${frameName(frame.type)} frame has no ${key}`);
}

function classOf(frame: Frame): FailureClass {
  const blame = FAILURE_CLASSES.find((known) => known === frame.meta?.attribution_class);
  if (blame !== undefined) return blame;
  const said = typeof frame.meta?.message === 'string' ? `; it says: ${frame.meta.message}` : '';
  throw protocolError(`a ${frameName(frame.type)} frame has no known attribution_class${said}`);
}

/** Our SDK logs this when a call starts to wait for the thread. Any other entry ends the wait. */
export const AWAITS_THREAD: LogEntry = { level: 'debug', message: 'waiting for other calls' };
export const HAS_THREAD: LogEntry = { level: 'debug', message: 'it has its turn' };

/** Until the next `CALL_STARTED`, the request's `timeout=` does not run. */
export const AWAITS_RATE: LogEntry = { level: 'queued', message: 'waiting for its rate' };

/** The answer to `announcesStart`. */
export const CALL_STARTED: LogEntry = { level: 'started', message: 'the call has started' };
