import { escapeLines } from '../events/escape.js';
import { Failure, toFailure } from '../events/failure.js';
import { EXIT, failedWith } from '../events/verdict.js';
import { type BoundInput, filesOf, type InputPart } from '../io/inputs/input.js';
import type { Pairing } from '../io/inputs/pairing.js';
import { isUnseen } from '../plan/machine.js';
import { hasSchedules } from '../project/config.js';
import { counted, indented } from '../report/format.js';
import { describePlacement, placementOf } from '../report/placement-text.js';
import { planRecord } from '../report/plan-record.js';
import { describePlan } from '../report/plan-text.js';
import { prepare, type Prepared } from '../run/prepare.js';
import { loadSeparateBundle } from './commands/separate-action.js';
import { isFlow, type RunFlags } from '../command-line/flags.js';
import type { Stdio } from '../command-line/global-flags.js';
import { inputAdvice } from './input-advice.js';
import { specOf } from '../command-line/run-spec.js';
import { CommandSession } from './session.js';

/** `capdag check`. An error in one machine does not keep the others from being checked. */
export async function main(
  first: string,
  words: string[],
  flags: RunFlags,
  stdio: Stdio,
): Promise<number> {
  const firstInput = words.findIndex((word) => !word.endsWith('.machine'));
  const inputs = firstInput < 0 ? [] : words.slice(firstInput);
  const machines = [first, ...words.slice(0, words.length - inputs.length)];
  const session = new CommandSession(flags, stdio, 'look');
  return session.run([first, ...words], async () => {
    let exit: number = EXIT.completed;
    const report = (failure: Failure): void => {
      session.printer.error(failure);
      session.records.error(failure, failedWith(failure).exit);
      exit = Math.max(exit, failedWith(failure).exit);
    };
    for (const machine of machines) {
      try {
        const check = isFlow(machine) ? (await import('./flow/check.js')).checkFlow : checkMachine;
        await check(machine, inputs, session);
      } catch (thrown) {
        session.supervisor.scope.throwIfCancelled();
        report(toFailure(thrown));
      }
    }
    const configs = session.supervisor.hosts.flatMap(({ config }) => config ?? []);
    for (const path of new Set(configs.filter(hasSchedules).map(({ path }) => path))) {
      const { scheduleMistakes } = await loadSeparateBundle();
      for (const facts of await scheduleMistakes(path)) report(new Failure(facts));
    }
    return { outcome: exit === EXIT.completed ? 'completed' : 'failed', exit };
  });
}

export async function checkMachine(
  machine: string,
  inputs: string[],
  session: CommandSession,
): Promise<void> {
  const { flags, supervisor, options, records, stdio } = session;
  const prepared = await prepare(specOf(machine, inputs, flags), supervisor, options);
  const { plan, file, host, placement } = prepared;
  const { notLoaded } = host.catalog;
  // Programs can be verified only once it is known which steps run on this host.
  if (placement || !(await supervisor.deployment())?.file.groups.length) host.verify(plan);
  const where = placement && ([plan.machine, placement.groupsOf, placement.driver] as const);
  const unseen = [...new Set(plan.machine.steps.filter(isUnseen).map(({ alias }) => alias))];
  if (records.streams.length > 0) {
    const record = planRecord(plan, file.path, file.loaded.source.text, prepared.execution);
    records.write({
      ...record,
      placement: where && placementOf(...where),
      not_loaded: notLoaded,
      unseen,
    });
  }
  if (flags.json || flags.quiet) return;
  const explainsResume = flags.resume && notLoaded.length === 0;
  const lines = [
    ...describe(prepared),
    ...prepared.pairings.flatMap(describePairing),
    ...inputAdvice(prepared),
    ...(where ? describePlacement(...where) : []),
    ...(explainsResume ? await (await import('../run/resume.js')).explainResume(prepared) : []),
    ...(notLoaded.length > 0 ? [`not loaded: ${notLoaded.join(', ')}`] : []),
    ...(unseen.length > 0
      ? [`not seen: ${unseen.join(', ')}; the types and maps around them may differ in a run`]
      : []),
  ];
  stdio.stdout.write(escapeLines(lines));
}

function describe(prepared: Prepared): string[] {
  const { plan, execution, file, host, inputs, updates, toFiles, naming } = prepared;
  return describePlan(plan, {
    title: file.path ?? file.loaded.source.text,
    execution,
    servedBy: (step) => host.servedBy(step),
    valueOf: ({ name }) => describeInput(inputs.find((input) => input.name === name)),
    destinationOf: (output) =>
      toFiles
        ? naming.patternOf(output) + (naming.isAppended(output) ? ' (appended)' : '')
        : 'stdout',
    isGiven: (step, option) => updates.some((each) => each.step === step && each.option === option),
  });
}

const PAIRS_SHOWN = 3;

function describePairing({ inputs, by, unpaired }: Pairing): string[] {
  const columns = inputs.map(({ parts }) => Array.from(filesOf(parts), ({ path }) => path));
  const count = Math.min(...columns.map(({ length }) => length));
  const rows = Array.from({ length: Math.min(count, PAIRS_SHOWN) }, (_, at) =>
    columns.map((paths) => paths[at]).join('  '),
  );
  const left =
    unpaired.length > 0 ? `, without ${counted(unpaired.length, 'file')} with no partner` : '';
  const names = inputs.map(({ name }) => name).join(' and ');
  return [
    `the files of ${names} pair by ${by}${left}:`,
    ...indented([...rows, ...(count > PAIRS_SHOWN ? [`and ${count - PAIRS_SHOWN} more`] : [])]),
  ];
}

function describeInput(input: BoundInput | undefined): string | undefined {
  if (input === undefined) return undefined;
  const { parts, lines } = input;
  const values =
    parts.length > 3 ? counted(parts.length, 'argument') : parts.map(describePart).join(', ');
  return lines ? `the lines of ${values}` : values;
}

function describePart(part: InputPart): string {
  switch (part.kind) {
    case 'text':
      return 'text';
    case 'file':
      return part.file.path;
    case 'files':
      return counted([...filesOf([part])].length, 'file');
    case 'stream':
      return part.source.name + (part.source.isFeed ? ' (live)' : '');
    case 'list':
      return `the files listed on ${part.source.name} (live)`;
    case 'watched':
      return `${part.listings.map(({ word }) => word).join(', ')} (watched; ${counted(part.files.length, 'file')} now)`;
    case 'live':
      return `${part.reference.urn.toString()} (live)`;
  }
}
