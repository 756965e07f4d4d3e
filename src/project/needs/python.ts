import { relative } from 'node:path';

import { Failure } from '../../events/failure.js';
import { Reaper } from '../../process/reaper.js';
import { ManifestProbe } from '../manifest-probe.js';
import { builtFile } from '../own-programs.js';
import { type Need, stateOf } from './need.js';

/** A name that a Python file uses. One inside an `if` or a `try` is not sure to be needed. */
interface PythonName {
  readonly name: string;
  readonly file: string;
  readonly isSure: boolean;
}

interface Report {
  readonly version: string;
  readonly executable: string;
  readonly imports: readonly (PythonName & { readonly isThere: boolean })[];
  readonly variables: readonly PythonName[];
}

/** Asks an interpreter about itself, and about what these files import. It runs none of them. */
export async function pythonNeeds(
  program: string,
  modules: readonly string[],
  signal: AbortSignal,
): Promise<{ python: Need; imports: Need[]; variables: PythonName[] }> {
  const python = { kind: 'python', name: program, neededBy: modules } as const;
  const reaper = new Reaper();
  try {
    const probe = new ManifestProbe(program, reaper, signal);
    const group = await probe.start({
      program,
      args: [builtFile('python'), '--needs', ...modules],
    });
    group.child.stdin.end();
    // A start-up file of Python's may have printed something first.
    const line = (await probe.read(group, 'all')).trimEnd().split('\n').at(-1)!;
    const { version, executable, imports, variables } = probe.json(line, '') as Report;
    const shown = (file: string): string => relative('.', file);
    return {
      python: { ...python, state: 'found', detail: `Python ${version}, ${executable}` },
      imports: imports.map(({ name, file, isSure, isThere }) => ({
        kind: 'import',
        name,
        state: stateOf(isThere, isSure),
        neededBy: [shown(file)],
        detail: isThere ? '' : `install it for ${executable}`,
      })),
      variables: variables.map((use) => ({ ...use, file: shown(use.file) })),
    };
  } catch (thrown) {
    if (!(thrown instanceof Failure)) throw thrown;
    const detail = thrown.message.includes('ENOENT')
      ? 'there is no such program'
      : (thrown.context.at(-1) ?? 'it does not answer as Python does');
    return { python: { ...python, state: 'missing', detail }, imports: [], variables: [] };
  } finally {
    reaper.close();
    await reaper.ended();
  }
}
