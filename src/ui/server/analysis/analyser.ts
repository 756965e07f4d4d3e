import { basename, dirname } from 'node:path';

import { ignore } from '../../../async/waiting.js';
import { Failure, usage } from '../../../events/failure.js';
import { COMPLETED } from '../../../events/verdict.js';
import { hasHomeConfig } from '../../../io/home.js';
import { readMachine } from '../../../io/machine-file.js';
import { Problems } from '../../../notation/problems.js';
import { planJson, type PlanJson } from '../../../plan/json.js';
import { planMachine } from '../../../plan/layout/plan-machine.js';
import type { LoadedMachine } from '../../../plan/load.js';
import { resolveMachine } from '../../../plan/resolve.js';
import { checkSize } from '../../../plan/resolve/size.js';
import { sketchOf } from '../../../plan/sketch.js';
import { Host, type HostOptions } from '../../../project/host.js';
import { ManifestCache } from '../../../project/manifest-cache.js';
import type { Trust } from '../../../project/trust.js';
import { prepare } from '../../../run/prepare.js';
import { Supervisor } from '../../../run/supervisor.js';
import type { Analysis } from '../../api/analysis.js';
import { isUncached, OnlineChecks } from './online-checks.js';
import { problemsInConfig, problemsOf } from './problems.js';

/** Planning holds up every other request, and the page asks again and again. */
const MAX_STEPS = 5000;
const TOO_LARGE = {
  kind: 'LimitExceeded',
  message: `the page checks at most ${MAX_STEPS.toLocaleString('en')} steps, with those of includes`,
  hint: 'check and run this machine in a terminal',
  at: undefined,
};

interface Checked {
  readonly analysis: Analysis;
  readonly hasRegistry: boolean;
}

/** Does what `check` does, in this process, and until the project is trusted with `--no-load`. */
export class Analyser {
  readonly manifests = new ManifestCache();
  private readonly online = new OnlineChecks(
    async (path, text) => (await this.check(path, text, { offline: false })).analysis,
  );
  private readonly underWay = new Set<Supervisor>();

  constructor(
    private readonly folder: string,
    private readonly trust: Trust,
  ) {}

  async analyse(path: string, text: string): Promise<Analysis> {
    if (basename(path) === 'capdag.toml')
      return { problems: problemsInConfig(this.folder, path, text), plan: undefined, unseen: [] };
    const { analysis, hasRegistry } = await this.check(path, text, { offline: true });
    if (!hasRegistry || analysis.plan) return analysis;
    if (this.trust.isGiven) return this.online.follow(path, text, analysis);
    const hint = 'the registry is asked once you trust the project';
    const problems = analysis.problems.map((each) => (isUncached(each) ? { ...each, hint } : each));
    return { ...analysis, problems };
  }

  /** Ends all that it has started. It can be used again. */
  async stop(): Promise<void> {
    for (const supervisor of this.underWay) supervisor.scope.cancel(usage('the check was stopped'));
    this.online.forget();
    await this.manifests.clear();
  }

  private async check(path: string, text: string, how: { offline: boolean }): Promise<Checked> {
    const supervisor = new Supervisor({ onEvent: ignore, stdout: undefined, purpose: 'look' });
    const options = { ...this.options, unsaved: text };
    const checked = (found: Pick<Analysis, 'problems' | 'plan' | 'sketch'>): Checked => {
      const { catalog, config } = supervisor.hosts[0] ?? {};
      const isPartial = catalog?.notLoaded.some((what) => what !== 'the registry') ?? false;
      const { steps = [] } = found.plan ?? found.sketch ?? {};
      const unseen = steps.flatMap(({ cap, alias }) => (isPartial && cap === null ? alias : []));
      return {
        analysis: { ...found, unseen: [...new Set(unseen)], isLoading: isPartial && options.load },
        hasRegistry: config?.registry !== undefined || hasHomeConfig(),
      };
    };
    this.underWay.add(supervisor);
    // `prepare` reads the machine too, and reports these errors.
    const errors = new Problems();
    const file = await readMachine(path, supervisor.scope, undefined, errors, text).catch(
      () => undefined,
    );
    try {
      if (file && (new Problems().attempt(() => checkSize(file.loaded)) ?? Infinity) > MAX_STEPS)
        return checked({ problems: [TOO_LARGE], plan: undefined });
      const { host, plan } = await prepare({ machine: path, ...how }, supervisor, options);
      host.verify(plan);
      return checked({ problems: [], plan: planJson(plan) });
    } catch (thrown) {
      if (!(thrown instanceof Failure)) throw thrown;
      const draw = (host: Host): PlanJson => sketchWith(host, file!.loaded, errors);
      const [host] = supervisor.hosts;
      const sketch = file && (host ? draw(host) : await this.withUsableCaps(path, draw));
      return checked({
        problems: problemsOf(this.folder, thrown, sketch),
        plan: undefined,
        sketch,
      });
    } finally {
      this.underWay.delete(supervisor);
      await supervisor.run(() => Promise.resolve(COMPLETED));
      await supervisor.release();
    }
  }

  /** Runs `work` with a host for the machine at `path`. It can plan, but not run. */
  async withHost<T>(
    path: string,
    more: HostOptions,
    work: (host: Host) => T | Promise<T>,
  ): Promise<T> {
    const host = await Host.open({
      ...this.options,
      offline: true,
      machineFolder: dirname(path),
      ...more,
    });
    try {
      return await work(host);
    } finally {
      await host.close();
    }
  }

  /** The same, but it does without the modules, or even the capdag.toml, if they have errors. */
  withUsableCaps<T>(path: string, work: (host: Host) => T | Promise<T>): Promise<T> {
    return this.withHost(path, {}, work)
      .catch(() => this.withHost(path, { load: false }, work))
      .catch(() => this.withHost(path, { load: false, config: { text: '' } }, work));
  }

  private get options(): Pick<HostOptions, 'load' | 'manifests'> {
    const { isGiven } = this.trust;
    return isGiven ? { load: true, manifests: this.manifests } : { load: false };
  }
}

/** The planner expects a machine without errors. Where it gives up, the types stay unknown. */
function sketchWith({ catalog }: Host, machine: LoadedMachine, problems: Problems): PlanJson {
  let known: PlanJson | undefined;
  try {
    known = planJson(planMachine(resolveMachine(machine, catalog, undefined, problems)));
  } catch {
    // The check has reported the cause.
  }
  return sketchOf(machine.wirings, known);
}
