import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { Failure } from '../../../events/failure.js';
import { pathIn } from '../../../io/path-in.js';
import { statIfExists } from '../../../io/paths.js';
import { writeAtomically } from '../../../io/write-atomically.js';
import { builtFile } from '../../../project/own-programs.js';
import { addExample, type Example, listExamples } from '../../api/files.js';
import type { Project } from '../project.js';
import { route, type ApiRoute } from '../route.js';

/** The files have the same paths in the build and in the project, as their comments expect. */
type Offered = Omit<Example, 'machine'> & { readonly files: readonly [string, ...string[]] };

export function exampleRoutes({ folder, committer }: Project): ApiRoute[] {
  return [
    route(listExamples, () =>
      offered().map(({ files, ...rest }) => ({ ...rest, machine: files[0] })),
    ),
    route(addExample, ({ machine }, { caller }) => {
      const example = offered().find(({ files }) => files[0] === machine);
      if (!example) throw new Failure({ kind: 'NotFound', message: `${machine} is no example` });
      const copyOf = (path: string): string => join(folder, pathIn(folder, path));
      const added = example.files.filter((path) => !statIfExists(copyOf(path)));
      for (const path of added) writeAtomically(copyOf(path), readFileSync(builtFile(path)));
      return committer.savedAll(added, caller);
    }),
  ];
}

function offered(): Offered[] {
  const text = readFileSync(builtFile('examples/offered.json'), 'utf8');
  return (JSON.parse(text) as { examples: Offered[] }).examples;
}
