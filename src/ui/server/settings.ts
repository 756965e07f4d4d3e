import { writeFileSync } from 'node:fs';

import { Scope } from '../../async/scope.js';
import { toFailure } from '../../events/failure.js';
import { readMachine } from '../../io/machine-file.js';
import { pathIn } from '../../io/path-in.js';
import { statIfExists } from '../../io/paths.js';
import { Problems } from '../../notation/problems.js';
import { pythonOf, readConfig } from '../../project/config.js';
import { merged, moduleNeeds, stepNeeds } from '../../project/needs/machine.js';
import type { Need } from '../../project/needs/need.js';
import { pythonNeeds } from '../../project/needs/python.js';
import { setInToml } from '../../project/toml-edit.js';
import {
  getCommitOnSave,
  getEnvironment,
  getPython,
  setCommitOnSave,
  setPython,
} from '../api/settings.js';
import type { Project } from './project.js';
import { route, type ApiRoute } from './route.js';

const CONFIG = 'capdag.toml';

export function settingsRoutes({ folder, trust, analyser, committer }: Project): ApiRoute[] {
  return [
    route(getPython, async (_, { signal }) => {
      const config = await readConfig(undefined, '.');
      const program = pythonOf(config, '.');
      const found = trust.isGiven ? (await pythonNeeds(program, [], signal)).python : undefined;
      return { written: config?.python ?? '', program, found };
    }),
    route(setPython, ({ python }, { caller }) => {
      const path = pathIn(folder, CONFIG);
      if (!statIfExists(path) && python === '') return {};
      if (!statIfExists(path)) writeFileSync(path, '', { flag: 'wx' });
      setInToml(path, ['python'], python || undefined);
      return committer.saved(path, caller);
    }),
    route(getCommitOnSave, () => committer.setting.isSet),
    route(setCommitOnSave, ({ isOn }) => committer.setting.set(isOn)),
    route(getEnvironment, async ({ path: given, text }, { signal }) => {
      const path = pathIn(folder, given);
      const { loaded: machine } = await readMachine(
        path,
        new Scope(),
        undefined,
        new Problems(),
        text,
      );
      analyser.manifests.forgetFailures();
      // A module that cannot be loaded must not hide what else is missing.
      return analyser.withHost(path, { machine, load: false }, async (host) => {
        const needs = stepNeeds(machine, host);
        if (!trust.isGiven) return { needs: merged(needs), notLoaded: host.catalog.notLoaded };
        needs.push(...(await moduleNeeds(machine, host, signal)));
        const isExplained = needs.some(
          ({ kind, state }) => state === 'missing' && /python|import/.test(kind),
        );
        const unloadable = isExplained
          ? []
          : await analyser.withHost(path, { machine }, () => []).catch(asNeed);
        return { needs: merged([...needs, ...unloadable]), notLoaded: [] };
      });
    }),
  ];
}

function asNeed(thrown: unknown): Need[] {
  const [, name = 'a module', detail = ''] = /^(?:cannot use (.*?): )?(.*)/s.exec(
    toFailure(thrown).message,
  )!;
  return [{ kind: 'module', name, state: 'missing', neededBy: [CONFIG], detail }];
}
