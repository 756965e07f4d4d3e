import { accessSync, constants } from 'node:fs';
import { delimiter, resolve } from 'node:path';

import type { CommandDefinition } from '../../../cartridges/commands/definition.js';
import { ownVariables, workingFolder } from '../../../cartridges/commands/environment.js';
import { Failure } from '../../events/failure.js';
import { statIfExists } from '../../io/paths.js';

/** The file that starting the command would run, found as the system finds it. */
export function programOf(definition: CommandDefinition): string | undefined {
  const [program] = definition.run;
  const { PATH } = ownVariables(definition, (name) => process.env[name] ?? '');
  return findProgram(program, workingFolder(definition), PATH);
}

export function findProgram(
  program: string,
  folder: string,
  path = process.env.PATH ?? '/usr/bin:/bin',
): string | undefined {
  const places = program.includes('/') ? [''] : path.split(delimiter);
  return places.map((place) => resolve(folder, place, program)).find(isExecutable);
}

export function missingProgram(definition: CommandDefinition): Failure {
  const { name, cwd } = definition;
  const folder = workingFolder(definition);
  const [program] = definition.run;
  const isPath = program.includes('/');
  const isThere = statIfExists(resolve(folder, program))?.isFile() === true;
  let problem = isPath ? `is not a file in ${folder}` : 'is not on the PATH';
  let hint = 'install it, or correct its name';
  if (/\s/.test(program))
    hint = 'in `run`, the program and each of its arguments is a text of its own';
  if (isPath && cwd !== undefined) hint = 'the paths in `run` start at its `cwd`';
  if (isThere && !isPath) hint = `for the file in ${cwd ?? folder}, write "./${program}"`;
  if (isThere && isPath) [problem, hint] = ['is not executable', `run chmod +x ${program}`];
  const message = `the command ${name} needs the program ${program}, which ${problem}`;
  return new Failure({ kind: 'ProgramNotFound', class: 'environment', message, hint });
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statIfExists(path)?.isFile() === true;
  } catch {
    return false;
  }
}
