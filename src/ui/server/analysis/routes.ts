import { Scope } from '../../../async/scope.js';
import { ignore } from '../../../async/waiting.js';
import type { Cap } from '../../../caps/cap.js';
import type { MediaUrn } from '../../../caps/media-urn.js';
import { toFailure, usage } from '../../../events/failure.js';
import { pathOf } from '../../../flow/remote/modules.js';
import { vet } from '../../../flow/remote/vet.js';
import { diagramOf } from '../../../flow/wiring/diagram.js';
import { pathIn } from '../../../io/path-in.js';
import { comparable } from '../../../plan/resolve/propagate.js';
import { everyCap, type ListedCap, typeFilterOf } from '../../../report/cap-text.js';
import type { DiagramVertex } from '../../../report/graph/elements.js';
import { analyse, type CapFacts, getFlowGraph, listCaps } from '../../api/analysis.js';
import type { Project } from '../project.js';
import { route, type ApiRoute } from '../route.js';

const MAX_FLOW_SECONDS = 30;

export function analysisRoutes({ folder, analyser }: Project): ApiRoute[] {
  const inProject = (path: string): string => pathIn(folder, path);
  return [
    route(analyse, ({ path, text }) => analyser.analyse(inProject(path), text)),
    route(listCaps, async ({ path, takes, gives }) => {
      const [given, wanted] = [takes, gives].map(typeFilterOf);
      const fits = ({ mainArg, mainOutput }: Cap): boolean =>
        (!given || (!!mainArg && mayFeed(given, mainArg.accepts))) &&
        (!wanted || (!!mainOutput && mayFeed(mainOutput.urn, wanted)));
      const all = await analyser.withUsableCaps(inProject(path), (host) => everyCap(host, ignore));
      return all.filter(({ cap }) => fits(cap)).map(factsOf);
    }),
    route(getFlowGraph, ({ path }, { signal }) => flowGraph(inProject(path), folder, signal)),
  ];
}

async function flowGraph(name: string, cwd: string, signal: AbortSignal): Promise<DiagramVertex[]> {
  const scope = new Scope();
  signal.addEventListener('abort', () => scope.cancel(toFailure(signal.reason)));
  const timer = setTimeout(
    () => scope.cancel(usage(`${name} did not load within ${MAX_FLOW_SECONDS} s`)),
    MAX_FLOW_SECONDS * 1000,
  );
  try {
    const request = { path: pathOf(name), name, cwd, hasWorkers: false, inspects: true };
    return diagramOf((await vet(request, scope, [process.execPath, request.path]))!);
  } finally {
    clearTimeout(timer);
  }
}

/** A step may narrow the type of its main input, and the run then checks the value. */
function mayFeed(type: MediaUrn, accepts: MediaUrn): boolean {
  return type.satisfies(accepts) || comparable(type, accepts);
}

function factsOf({ name, cap, from }: ListedCap): CapFacts {
  return {
    name,
    description: cap.description ?? cap.title,
    from,
    arguments: cap.args.map((arg) => ({
      name: arg.name,
      type: arg.accepts.toString(),
      main: arg === cap.mainArg,
      sequence: arg.isSequence,
      description: arg.description ?? '',
      required: arg.required,
      default: arg.defaultText ?? null,
    })),
    outputs: cap.outputs.map((output) => ({
      name: output.name,
      type: output.urn.toString(),
      main: output === cap.mainOutput,
      sequence: output.isSequence,
      description: output.description,
    })),
  };
}
