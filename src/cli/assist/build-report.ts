import { join, relative } from 'node:path';

import type { Draft } from '../../assist/build/build.js';
import type { BuildEvent } from '../../assist/build/events.js';
import { causeIn, describeCall, withoutMarks } from '../../assist/build/wording.js';
import type { Tokens } from '../../assist/models/model.js';
import type { ConsentRequest } from '../../assist/workspace.js';
import { escapeControls, escapeJson } from '../../events/escape.js';
import { painter } from '../../report/colors.js';
import { diffLines, type DiffSide, paintedDiff } from '../../report/diff.js';
import type { StderrPrinter } from '../../report/stderr-printer.js';
import type { GlobalFlags, Stdio } from '../../command-line/global-flags.js';

/** Marks each line that a model wrote, so that none can pass for ours. */
const QUOTE = '│ ';
const MAX_DATA_LINES = 30;
const MAX_NAMES = 20;

/** Words a build: its progress on stderr, and its diff, or its events under `--json`, on stdout. */
export class BuildReport {
  private isMidReply = false;

  constructor(
    private readonly stdio: Stdio,
    private readonly printer: StderrPrinter,
    private readonly flags: GlobalFlags,
    private readonly folder: string,
  ) {}

  event(event: BuildEvent): void {
    const { printer } = this;
    this.record(event);
    if (event.type === 'text') return this.stream(event.text);
    this.endReply();
    if (event.type === 'sending') {
      const samples = event.samples.map((path) => relative('.', path) || '.');
      const some = (paths: readonly string[]): string[] => [
        ...paths.slice(0, MAX_NAMES).map((path) => join(this.folder, path)),
        ...(paths.length > MAX_NAMES ? [`and ${paths.length - MAX_NAMES} more`] : []),
      ];
      printer.printAlways([
        `Asking ${event.model} at ${event.url}.`,
        ...listed('These samples, and what is made of them, will be sent:', samples),
        ...listed('It can also read these files:', some(event.files)),
        ...listed('It cannot read these, but code and tests that run can:', some(event.data)),
        ...listed(
          'These could not be copied, so a try that needs them fails:',
          some(event.omitted),
        ),
      ]);
    } else if (event.type === 'call') {
      printer.print(`> ${describeCall(event.call)}`);
    } else if (event.type === 'result') {
      const { text, isError } = event.result;
      const lines = printer.verbosity > 0 ? quoted(text) : isError ? quoted(causeIn(text)) : [];
      printer.print(...lines.map((line) => `  ${line}`));
    } else if (event.type === 'notice') {
      printer.print(`Asking again: ${event.message}`);
    }
  }

  consent({ reasons, files }: ConsentRequest): void {
    this.printer.printAlways([
      ...files.flatMap(({ path, text }) => [`${path}:`, ...quoted(text)]),
      ...listed('To try it, capdag would run this with your rights. It:', reasons),
    ]);
  }

  draft({ machine, test, sample, result, notes, changes }: Draft): void {
    const { stdout } = this.stdio;
    const lines = changes.flatMap(({ path, before, after, isTestData }) => {
      const side = (bytes: Buffer | undefined): DiffSide =>
        bytes
          ? { name: join(this.folder, path), bytes }
          : { name: '/dev/null', bytes: Buffer.of() };
      // What will run is shown in full. The data of a test need not be.
      return diffLines(side(before), side(after), isTestData ? MAX_DATA_LINES : Infinity);
    });
    const files = changes.map(({ path }) => path);
    this.record({
      type: 'draft',
      machine,
      test,
      sample,
      result,
      notes,
      files,
      diff: lines.join('\n'),
    });
    if (!this.flags.json)
      stdout.write(
        paintedDiff(lines, painter(this.flags.color ?? 'auto', stdout.isTerminal), Infinity),
      );
    const heading = `The test ${test} passes. ${machine} gives${sample && `, for ${sample}`}:`;
    this.printer.print(heading, ...quoted(withoutMarks(result)));
    this.printer.printAlways(notes.map((note) => `note: ${note}`));
  }

  tokens({ input, output }: Tokens): void {
    const [read, written] = [input, output].map((count) => count.toLocaleString('en'));
    if (input + output > 0) this.printer.print(`Used ${read} tokens in and ${written} out.`);
  }

  record(event: object): void {
    if (this.flags.json) this.stdio.stdout.write(`${escapeJson(JSON.stringify(event))}\n`);
  }

  endReply(): void {
    if (this.isMidReply) this.stdio.stderr.write('\n');
    this.isMidReply = false;
  }

  private stream(text: string): void {
    if (this.printer.verbosity < 0) return;
    for (const piece of text.match(/[^\n]*\n|[^\n]+/g) ?? []) {
      const lead = this.isMidReply ? '' : QUOTE;
      this.isMidReply = !piece.endsWith('\n');
      const shown = escapeControls(piece.replace(/\r?\n$/, ''));
      this.stdio.stderr.write(lead + shown + (this.isMidReply ? '' : '\n'));
    }
  }
}

function quoted(text: string): string[] {
  return text
    .trimEnd()
    .split('\n')
    .map((line) => QUOTE + line);
}

function listed(heading: string, items: readonly string[]): string[] {
  return items.length > 0 ? [heading, ...items.map((item) => `  ${item}`)] : [];
}
