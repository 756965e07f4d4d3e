import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import type { TestContext } from 'node:test';

import { Stage, type StartOptions } from '../support/stage.js';

/* Starting the command costs far more than any cap does, so many cases share one run. */

/** The exact result, or a pattern for the message of the failure. */
type Expected = string | Buffer | RegExp;

/** Items, as a result file holds them. */
export const linesOf = (...items: string[]) => items.map((item) => `${item}\n`).join('');
export const recordsOf = (...records: unknown[]) =>
  linesOf(...records.map((r) => JSON.stringify(r)));
export const latin1 = (text: string) => Buffer.from(text, 'latin1');

/** Runs a machine of one input and one output over a file for each case. */
export async function eachFile(
  t: TestContext,
  machine: string,
  cases: Record<string, [input: string | Buffer, expected: Expected]>,
  options: StartOptions & { args?: string[] } = {},
) {
  const stage = new Stage(t);
  for (const [name, [input]] of Object.entries(cases)) stage.write({ [`in/${name}`]: input });
  const args = ['in', '-o', 'out', '--keep-going', ...(options.args ?? [])];
  const run = await stage.run(machine, args, options);
  for (const [name, [, expected]] of Object.entries(cases)) {
    const failure = run.events('dropped').find(({ source }) => source === `in/${name}`);
    await t.test(name, () => compare(stage, `${name}.`, failure, expected, run.stderr));
  }
  return run;
}

/** Runs one step for each case, written as `MEMBERS -> CAP`, below the steps of `machine`. */
export async function eachStep(
  t: TestContext,
  inputs: Record<string, string | Buffer>,
  machine: string,
  cases: Record<string, [step: string, expected: Expected]>,
  { args = [], ...options }: StartOptions & { args?: string[] } = {},
) {
  const stage = new Stage(t);
  stage.write(inputs);
  const steps = Object.values(cases).map(
    ([step, expected], at) =>
      `${step}${expected instanceof RegExp ? '{on_error=absent}' : ''} -> case${at}`,
  );
  const bindings = Object.keys(inputs).flatMap((name) => ['--input', `${name}=@${name}`]);
  const run = await stage.run(
    [machine, ...steps].join('\n'),
    [...bindings, '-o', 'out', ...args],
    options,
  );
  for (const [at, [name, [, expected]]] of Object.entries(cases).entries()) {
    const failure = run.events('tolerated').find(({ step }) => step === `case${at}`);
    await t.test(name, () => compare(stage, `.case${at}.`, failure, expected, run.stderr));
  }
}

function compare(
  stage: Stage,
  part: string,
  failure: { message: string } | undefined,
  expected: Expected,
  stderr: string,
) {
  if (expected instanceof RegExp) return assert.match(failure?.message ?? '', expected);
  assert.equal(failure?.message, undefined);
  const names = Object.keys(stage.files()).filter((name) =>
    part.startsWith('.') ? name.includes(part) : name.startsWith(part),
  );
  assert.equal(names.length, 1, stderr);
  const bytes = readFileSync(stage.path(`out/${names[0]}`));
  assert.deepEqual(typeof expected === 'string' ? bytes.toString() : bytes, expected);
}
