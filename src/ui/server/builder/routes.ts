import { dirname, join, relative } from 'node:path';

import { MAX_FILES } from '../../../assist/build/project-files.js';
import { filesBelow } from '../../../assist/folder.js';
import { endpointOf } from '../../../assist/models/endpoint.js';
import { Failure, toFailure, usage } from '../../../events/failure.js';
import { pathIn } from '../../../io/path-in.js';
import { statIfExists } from '../../../io/paths.js';
import {
  answerBuild,
  applyDraft,
  type Builder,
  changeDraft,
  discardBuild,
  getBuilder,
  startBuild,
  stopBuild,
} from '../../api/builder.js';
import type { Project } from '../project.js';
import { type RequestContext, route, type ApiRoute } from '../route.js';
import { BuildSession } from './session.js';

/** Each user has one build at a time, which no other user can see or act on. */
export function builderRoutes(project: Project): ApiRoute[] {
  const { folder, trust } = project;
  const sessions = new Map<string, BuildSession>();
  project.onClose(() => Promise.all([...sessions.values()].map((each) => each.stop())));
  // The system's user, who has the printed token, may be named like an account.
  const ownerOf = ({ caller }: RequestContext): string =>
    `${caller.tokenId ? 'account' : 'system'} ${caller.name}`;
  const sessionAt = (stateId: string, call: RequestContext): BuildSession => {
    const session = sessions.get(ownerOf(call));
    if (session?.stateId === stateId) return session;
    throw new Failure({
      kind: 'Conflict',
      message: 'the build has moved on, perhaps in another tab',
    });
  };
  return [
    route(getBuilder, (_, call) => ({
      provider: providerOf(),
      build: sessions.get(ownerOf(call))?.shown ?? null,
    })),
    route(startBuild, async ({ description, samples: given, machine: open, model }, call) => {
      // Without a key this throws, and no build begins.
      endpointOf({});
      const samples = await Promise.all(given.map((each) => sampleIn(folder, each)));
      const machine = open === undefined ? undefined : existing(folder, open);
      if (sessions.get(ownerOf(call))?.hasWork)
        throw new Failure({ kind: 'Conflict', message: 'you have a build that is not finished' });
      const place = placeOf(machine);
      const lead = machine === undefined ? '' : `Change ${relative(place, machine)}: `;
      const job = { description: lead + description, samples, folder: place, model };
      sessions.set(ownerOf(call), new BuildSession(job, () => trust.isGiven && call.isAllowed()));
    }),
    route(answerBuild, ({ stateId, isYes }, call) => sessionAt(stateId, call).answer(isYes)),
    route(changeDraft, ({ stateId, text }, call) => sessionAt(stateId, call).change(text)),
    route(applyDraft, async ({ stateId }, call) => {
      const { machine, paths } = sessionAt(stateId, call).apply();
      return { machine, ...(await project.committer.savedAll(paths, call.caller)) };
    }),
    route(stopBuild, (_, call) => sessions.get(ownerOf(call))?.stop()),
    route(discardBuild, ({ stateId }, call) => {
      const session = sessionAt(stateId, call);
      sessions.delete(ownerOf(call));
      return session.stop();
    }),
  ];
}

function providerOf(): Builder['provider'] {
  try {
    const { url, model } = endpointOf({});
    return { origin: new URL(url).origin, model };
  } catch (thrown) {
    return { problem: toFailure(thrown).message };
  }
}

function existing(folder: string, given: string): string {
  const path = pathIn(folder, given);
  if (statIfExists(path)) return path;
  throw usage(`there is no file or folder ${given}`);
}

/** A folder may hold links, and none of them may lead out of the project either. */
async function sampleIn(folder: string, given: string): Promise<string> {
  const path = existing(folder, given);
  if (path === '.')
    throw usage('a sample cannot be the whole project', 'choose a file or a folder');
  if (statIfExists(path)?.isDirectory())
    // A build takes no more files than this.
    for (const name of (await filesBelow(join(folder, path))).slice(0, MAX_FILES))
      pathIn(folder, join(path, name));
  return path;
}

/** The folder that a build works on: that of the machine, unless only the top has a capdag.toml. */
function placeOf(machine: string | undefined): string {
  const own = dirname(machine ?? '.');
  const isProject = (path: string): boolean => !!statIfExists(join(path, 'capdag.toml'));
  return isProject('.') && !isProject(own) ? '.' : own;
}
