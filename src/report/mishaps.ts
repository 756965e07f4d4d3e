import { basename } from 'node:path';

import type { CommandEvent } from '../events/command-events.js';
import type { Verdict } from '../events/verdict.js';
import { describeFailure, whereIn } from './failure-text.js';
import { symbols } from './symbols.js';
import type { Voice } from './voice.js';
import { counted, grouped, indented } from './words.js';

const LEADS = { dropped: 'dropped', tolerated: 'failed, and tolerated', retried: 'retried' };
/** For each step and way of going on. Failures of further kinds are only counted. */
const KINDS_TOLD = 10;
const SOURCES_NAMED = 5;
const COMPARED_CHARACTERS = 300;

type Mishap = Extract<CommandEvent, { type: keyof typeof LEADS }>;

interface Kind {
  readonly first: Mishap;
  /** Those after the first. */
  more: number;
  readonly sources: string[];
}

interface Heap {
  readonly kinds: Map<string, Kind>;
  others?: Kind;
}

/** Failures that the run goes on from. The first of a kind is told at once, the rest as a count. */
export class Mishaps {
  private readonly heaps = new Map<string, Heap>();

  constructor(private readonly voice: Voice) {}

  read(event: CommandEvent): void {
    if (event.type === 'crashed')
      return this.voice.insist(describeFailure(event.failure, LEADS.tolerated));
    if (event.type !== 'dropped' && event.type !== 'tolerated' && event.type !== 'retried') return;
    if (this.voice.verbosity > 0) return this.emit(event);
    const heap: Heap = this.heaps.get(`${event.type} ${event.index}`) ?? { kinds: new Map() };
    this.heaps.set(`${event.type} ${event.index}`, heap);
    const likeness = likenessOf(event);
    if (!heap.kinds.has(likeness) && heap.kinds.size < KINDS_TOLD) {
      heap.kinds.set(likeness, { first: event, more: 0, sources: [] });
      return this.emit(event);
    }
    const kind =
      heap.kinds.get(likeness) ?? (heap.others ??= { first: event, more: 0, sources: [] });
    if (++kind.more <= SOURCES_NAMED && event.source !== undefined) kind.sources.push(event.source);
  }

  end({ silent }: Verdict): void {
    if (silent) return;
    for (const { kinds, others } of this.heaps.values()) {
      for (const kind of kinds.values()) {
        const { item } = kind.first;
        this.count(kind, `like ${item === undefined ? 'the first' : `item ${item}`}`);
      }
      if (others) this.count(others, 'for other reasons');
    }
  }

  private emit(event: Mishap): void {
    const attempt = event.type === 'retried' ? `, after attempt ${event.attempt}` : '';
    const { message, context } = event.failure;
    this.say(event, `${whereIn(event)}${attempt}: ${message}`, context);
  }

  private count({ first, more, sources }: Kind, why: string): void {
    if (more === 0) return;
    const named = [...new Set(sources), ...(more > sources.length ? [symbols().more] : [])];
    const many = first.type === 'retried' ? counted(more, 'more time') : `${grouped(more)} more`;
    const which = sources.length > 0 ? ` (${named.join(', ')})` : '';
    this.say(first, `step ${first.step}, ${many} ${why}${which}`);
  }

  private say({ type }: Mishap, text: string, details: readonly string[] = []): void {
    const lines = [`${LEADS[type]}: ${text}`, ...indented(details)];
    if (type === 'retried') this.voice.say(...lines);
    else this.voice.insist(lines);
  }
}

/** A number that says what went wrong, and not where: "status 3", "HTTP 429", "503 Busy". */
const STATUS =
  /\b(?:status|code|exit|errno|error|HTTP(?:\/[\d.]+)?)\W{1,4}\d+\b|(?<![\w./-]|(?:line|row|column|position|byte|offset|item) )[45]\d\d(?![\w./-])/gi;

/** Failures are alike if they differ only in their item, paths, what they quote, and numbers other than statuses. */
function likenessOf({ failure: { kind, code, message, context }, source }: Mishap): string {
  let text = `${message.slice(0, COMPARED_CHARACTERS)} ${context.at(-1)?.slice(0, COMPARED_CHARACTERS)}`;
  const inSource = new Set(source?.match(/\d+/g));
  const statuses = text.match(STATUS)?.filter((status) => !inSource.has(status));
  text = text.replace(/"[^"]*"|[`'][^`']*[`']|\S*[/\d]\S*/g, '');
  const own = new Set(`${source} ${basename(source ?? '')}`.match(/\p{L}+/gu));
  const words = text.match(/\p{L}+/gu)?.filter((word) => !own.has(word));
  return `${kind} ${code} ${statuses?.join(' ') ?? ''} ${words?.join(' ')}`;
}
