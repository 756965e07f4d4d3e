import { join } from 'node:path';

import { usage } from '../../../events/failure.js';
import { pathIn } from '../../../io/path-in.js';
import { statIfExists } from '../../../io/paths.js';
import { followItem, listValues, triedValues, tryMachine } from '../../api/try.js';
import type { Project } from '../project.js';
import { route, type ApiRoute } from '../route.js';
import { viewerRoutes } from '../viewer/routes.js';
import { Tries } from './tries.js';

export function tryRoutes(project: Project): ApiRoute[] {
  const { folder } = project;
  const tries = new Tries(folder);
  project.onClose(() => tries.close());

  /** A path stays as it was typed, since steps can see it. */
  function checked<Given extends { kind: string; value: string }>(given: Given): Given {
    const { kind, value } = given;
    if (kind === 'text') return given;
    const stats = value === '' ? undefined : statIfExists(join(folder, pathIn(folder, value)));
    if (stats ? !stats.isFile() && !stats.isDirectory() : !/[*?[{]/.test(value))
      throw usage(`there is no file or folder ${JSON.stringify(value)} in this project`);
    return value === '-' ? { ...given, value: './-' } : given;
  }

  return [
    route(tryMachine, ({ path, inputs, args = [], ...rest }, { signal }) => {
      const paths = {
        path: pathIn(folder, path),
        inputs: inputs.map(checked),
        args: args.map(checked),
      };
      const twice = inputs.find(({ name }, at) => inputs.findIndex((i) => i.name === name) < at);
      if (twice) throw usage(`the input ${twice.name} has two samples`);
      return tries.run({ ...rest, ...paths }, signal);
    }),
    route(followItem, ({ id, value }) => tries.get(id).follow(value)),
    route(listValues, ({ id, step, value, page }) => tries.get(id).list(step, value, page)),
    ...viewerRoutes(triedValues, (id) => {
      const [tried = '', value = ''] = id.split('/');
      return tries.get(tried).fileOf(value);
    }),
  ];
}
