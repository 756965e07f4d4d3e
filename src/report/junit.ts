import { systemClock } from '../async/clock.js';
import type { CommandEvent } from '../events/command-events.js';
import { escapeControls } from '../events/escape.js';
import type { Failure } from '../events/failure.js';
import type { Verdict } from '../events/verdict.js';
import type { OutputStream } from '../io/output-stream.js';
import { describeFailure } from './failure-text.js';
import { counted } from './format.js';
import type { RunState } from './run-state.js';
import type { RunInfo, StepInfo } from './summary.js';

/** CI servers choke on more, and a feed may fail without end. */
const MAX_FAILED_ITEMS = 10_000;

interface TestCase {
  readonly name: string;
  readonly classname: string;
  readonly seconds?: number;
  /** A case with none has passed. */
  readonly result?:
    | {
        readonly tag: 'failure' | 'error' | 'skipped';
        readonly message: string;
        readonly type?: string;
        readonly lines?: readonly string[];
      }
    | undefined;
}

/** `--junit`: a test case for each step, and one for each item that failed. */
export class JunitReport {
  private readonly started = new Date();
  private readonly failures: Failure[] = [];
  private leftOut = 0;

  constructor(
    private readonly runState: RunState,
    private readonly file: OutputStream,
  ) {}

  onEvent(event: CommandEvent): void {
    if (event.type !== 'dropped' && event.type !== 'tolerated' && event.type !== 'crashed') return;
    if (this.failures.length === MAX_FAILED_ITEMS) this.leftOut++;
    else
      this.failures.push(
        'step' in event ? event.failure.with({ step: event.step }) : event.failure,
      );
  }

  end({ outcome, failure }: Verdict, runInfo: RunInfo | undefined): void {
    const suite = runInfo?.label ?? 'capdag';
    const failures = [...this.failures, ...(failure ? [failure, ...failure.others] : [])];
    const ofItems = failures.filter(({ item, source }) => (source ?? item) !== undefined);
    const others = new Set(failures.filter(({ item, source }) => (source ?? item) === undefined));
    const steps = (runInfo?.steps ?? []).map((step) => {
      const own = [...others].find((each) => each.step === step.name);
      if (own) others.delete(own);
      return this.stepCase(step, suite, own);
    });
    const names = new Set<string>();
    const items = ofItems.map((each): TestCase => {
      const plain = each.source || `item ${each.item}`;
      // Readers take two cases of one name for attempts at the same test.
      const name = names.has(`${each.step} ${plain}`) ? `${plain} (${names.size + 1})` : plain;
      names.add(`${each.step} ${name}`);
      return { name, classname: each.step ?? suite, result: resultOf('failure', each) };
    });
    const ofRun = [
      ...[...others].map((each) => resultOf('error', each)),
      ...(outcome === 'aborted' ? [{ tag: 'error', message: 'the run was aborted' } as const] : []),
      ...(this.leftOut > 0
        ? [{ tag: 'failure', message: `${counted(this.leftOut, 'more item')} failed` } as const]
        : []),
    ].map((result, at) => ({
      name: at === 0 ? 'the run' : `the run (${at + 1})`,
      classname: suite,
      result,
    }));
    const seconds = runInfo ? (systemClock.now() - runInfo.began) / 1000 : 0;
    this.file.write(documentOf(suite, [...steps, ...items, ...ofRun], this.started, seconds));
  }

  /** The failures of a step's items have cases of their own, and are not counted again here. */
  private stepCase(
    { name, index }: StepInfo,
    classname: string,
    failure: Failure | undefined,
  ): TestCase {
    const { state = 'not run', statistics } = this.runState.steps.get(index) ?? {};
    const hasEnded = state === 'done' || state === 'failed (tolerated)';
    const message = state === 'failed' ? 'an item failed, which ended it' : state;
    const result = failure
      ? resultOf('failure', failure)
      : hasEnded
        ? undefined
        : ({ tag: 'skipped', message } as const);
    return { name, classname, seconds: (statistics?.busyMs ?? 0) / 1000, result };
  }
}

function resultOf(tag: 'failure' | 'error', failure: Failure): TestCase['result'] {
  return {
    tag,
    message: failure.message,
    type: failure.code ?? failure.kind,
    lines: describeFailure(failure),
  };
}

function documentOf(
  name: string,
  cases: readonly TestCase[],
  started: Date,
  seconds: number,
): string {
  const count = (tag: string): number => cases.filter(({ result }) => result?.tag === tag).length;
  const totals = {
    name,
    tests: cases.length,
    failures: count('failure'),
    errors: count('error'),
    time: seconds.toFixed(3),
  };
  const timestamp = started.toISOString().slice(0, 19);
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites${attributes(totals)}>`,
    `  <testsuite${attributes({ ...totals, skipped: count('skipped'), timestamp })}>`,
    ...cases.map(elementOf),
    '  </testsuite>',
    '</testsuites>\n',
  ].join('\n');
}

function elementOf({ name, classname, seconds = 0, result }: TestCase): string {
  const start = `    <testcase${attributes({ name, classname, time: seconds.toFixed(3) })}`;
  if (result === undefined) return `${start}/>`;
  const { tag, lines = [], ...facts } = result;
  return `${start}>\n      <${tag}${attributes(facts)}>${lines.map(escaped).join('\n')}</${tag}>\n    </testcase>`;
}

function attributes(values: Readonly<Record<string, string | number>>): string {
  return Object.entries(values)
    .map(([name, value]) => ` ${name}="${escaped(String(value))}"`)
    .join('');
}

/** XML has no way to write control characters, U+FFFE or U+FFFF. */
function escaped(text: string): string {
  return escapeControls(text)
    .replace(/[\ufffe\uffff]/g, '\ufffd')
    .replace(/[&<>"]/g, (each) => `&#${each.charCodeAt(0)};`);
}
