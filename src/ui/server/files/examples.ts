import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { Failure } from '../../../events/failure.js';
import { pathIn } from '../../../io/path-in.js';
import { statIfExists } from '../../../io/paths.js';
import { writeAtomically } from '../../../io/write-atomically.js';
import { builtFile } from '../../../project/own-programs.js';
import { addExample, type Example, listExamples } from '../../api/files.js';
import { route, type Route } from '../route.js';

/** The files have the same paths in the build and in the project, as their comments expect. */
type Offered = Omit<Example, 'machine'> & { readonly files: readonly [string, ...string[]] };

export function exampleRoutes(folder: string): Route[] {
  return [
    route(listExamples, () =>
      offered().map(({ files, ...rest }) => ({ ...rest, machine: files[0] })),
    ),
    route(addExample, ({ machine }) => {
      const example = offered().find(({ files }) => files[0] === machine);
      if (!example) throw new Failure({ kind: 'NotFound', message: `${machine} is no example` });
      for (const path of example.files) {
        const copy = join(folder, pathIn(folder, path));
        if (!statIfExists(copy)) writeAtomically(copy, readFileSync(builtFile(path)));
      }
    }),
  ];
}

function offered(): Offered[] {
  const text = readFileSync(builtFile('examples/offered.json'), 'utf8');
  return (JSON.parse(text) as { examples: Offered[] }).examples;
}
