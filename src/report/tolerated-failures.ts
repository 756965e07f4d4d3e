import { basename } from 'node:path';

import type { CommandEvent } from '../events/command-events.js';
import type { Verdict } from '../events/verdict.js';
import { describeFailure, redoHint, whereIn } from './failure-text.js';
import { symbols } from './symbols.js';
import type { StderrPrinter } from './stderr-printer.js';
import { counted, withCommas, indented } from './format.js';

const LEADS = { dropped: 'dropped', tolerated: 'failed, and tolerated', retried: 'retried' };
/** The limit for each step and event type. Further kinds of failure are only counted. */
const MAX_GROUPS = 10;
const MAX_SOURCES_NAMED = 5;
const COMPARED_CHARACTERS = 300;

type ToleratedEvent = Extract<CommandEvent, { type: keyof typeof LEADS }>;

interface FailureGroup {
  readonly first: ToleratedEvent;
  /** How many failures followed the first. */
  more: number;
  readonly sources: string[];
}

interface StepFailures {
  readonly groups: Map<string, FailureGroup>;
  others?: FailureGroup;
}

/** Failures that the run survives. The first of each kind is printed, and the rest are counted. */
export class ToleratedFailureLog {
  private readonly byStep = new Map<string, StepFailures>();

  constructor(private readonly printer: StderrPrinter) {}

  onEvent(event: CommandEvent): void {
    if (event.type === 'crashed')
      return this.printer.printAlways(describeFailure(event.failure, LEADS.tolerated));
    if (event.type !== 'dropped' && event.type !== 'tolerated' && event.type !== 'retried') return;
    if (this.printer.verbosity > 0) return this.printFirst(event);
    const failures: StepFailures = this.byStep.get(`${event.type} ${event.index}`) ?? {
      groups: new Map(),
    };
    this.byStep.set(`${event.type} ${event.index}`, failures);
    const signature = signatureOf(event);
    if (!failures.groups.has(signature) && failures.groups.size < MAX_GROUPS) {
      failures.groups.set(signature, { first: event, more: 0, sources: [] });
      return this.printFirst(event);
    }
    const kind =
      failures.groups.get(signature) ??
      (failures.others ??= { first: event, more: 0, sources: [] });
    if (++kind.more <= MAX_SOURCES_NAMED && event.source !== undefined)
      kind.sources.push(event.source);
  }

  end({ silent }: Verdict): void {
    if (silent) return;
    for (const { groups, others } of this.byStep.values()) {
      for (const kind of groups.values()) {
        const { item } = kind.first;
        this.printCount(kind, `like ${item === undefined ? 'the first' : `item ${item}`}`);
      }
      if (others) this.printCount(others, 'for other reasons');
    }
  }

  private printFirst(event: ToleratedEvent): void {
    const attempt = event.type === 'retried' ? `, after attempt ${event.attempt}` : '';
    const { message, context } = event.failure;
    this.printLine(event, `${whereIn(event)}${attempt}: ${message}`, [
      ...context,
      ...redoHint(event.failure),
    ]);
  }

  private printCount({ first, more, sources }: FailureGroup, why: string): void {
    if (more === 0) return;
    const named = [...new Set(sources), ...(more > sources.length ? [symbols().more] : [])];
    const many = first.type === 'retried' ? counted(more, 'more time') : `${withCommas(more)} more`;
    const which = sources.length > 0 ? ` (${named.join(', ')})` : '';
    this.printLine(first, `step ${first.step}, ${many} ${why}${which}`);
  }

  private printLine({ type }: ToleratedEvent, text: string, details: readonly string[] = []): void {
    const lines = [`${LEADS[type]}: ${text}`, ...indented(details)];
    if (type === 'retried') this.printer.print(...lines);
    else this.printer.printAlways(lines);
  }
}

/** A number that says what went wrong, and not where: "status 3", "HTTP 429", "503 Busy". */
const STATUS =
  /\b(?:status|code|exit|errno|error|HTTP(?:\/[\d.]+)?)\W{1,4}\d+\b|(?<![\w./-]|(?:line|row|column|position|byte|offset|item) )[45]\d\d(?![\w./-])/gi;

/** Failures are alike if they differ only in their item, paths, what they quote, and numbers other than statuses. */
function signatureOf({
  failure: { kind, code, message, context },
  source,
}: ToleratedEvent): string {
  let text = `${message.slice(0, COMPARED_CHARACTERS)} ${context.at(-1)?.slice(0, COMPARED_CHARACTERS)}`;
  const inSource = new Set(source?.match(/\d+/g));
  const statuses = text.match(STATUS)?.filter((status) => !inSource.has(status));
  text = text.replace(/"[^"]*"|[`'][^`']*[`']|\S*[/\d]\S*/g, '');
  const own = new Set(`${source} ${basename(source ?? '')}`.match(/\p{L}+/gu));
  const words = text.match(/\p{L}+/gu)?.filter((word) => !own.has(word));
  return `${kind} ${code} ${statuses?.join(' ') ?? ''} ${words?.join(' ')}`;
}
