import { basename, dirname } from 'node:path';

import { ignore } from '../../async/waiting.js';
import { Failure, toFailure } from '../../events/failure.js';
import { positionOf } from '../../events/position.js';
import { COMPLETED } from '../../events/verdict.js';
import { readMachine } from '../../io/machine-file.js';
import { Problems } from '../../notation/problems.js';
import { planJson, type PlanJson } from '../../plan/json.js';
import { planMachine } from '../../plan/layout/plan-machine.js';
import { isUnseen } from '../../plan/machine.js';
import { resolveMachine } from '../../plan/resolve.js';
import { sketchOf } from '../../plan/sketch.js';
import { Host, type HostOptions } from '../../project/host.js';
import { ManifestCache } from '../../project/manifest-cache.js';
import type { Trust } from '../../project/trust.js';
import { prepare } from '../../run/prepare.js';
import { Supervisor } from '../../run/supervisor.js';
import { mistakesIn } from '../../schedule/schedule.js';
import type { Analysis, Problem } from '../api/analysis.js';

/** Does what `check` does, in this process. Until the project is trusted, that is `--no-load --offline`. */
export class Analyser {
  readonly manifests = new ManifestCache();

  constructor(private readonly trust: Trust) {}

  async analyse(path: string, text: string): Promise<Analysis> {
    if (basename(path) === 'capdag.toml') return this.analyseConfig(path, text);
    const supervisor = new Supervisor({ onEvent: ignore, stdout: undefined, purpose: 'look' });
    const { offline, ...options } = this.options;
    const isLoading = (): boolean => options.load === true && this.manifests.isLoading;
    try {
      const spec = { machine: path, offline };
      const { plan, host } = await prepare(spec, supervisor, { ...options, unsaved: text });
      host.verify(plan);
      const unseen = new Set(plan.machine.steps.filter(isUnseen).map(({ alias }) => alias));
      return { problems: [], plan: planJson(plan), unseen: [...unseen], isLoading: isLoading() };
    } catch (thrown) {
      if (!(thrown instanceof Failure)) throw thrown;
      const sketch = await this.sketch(path, text, supervisor);
      const problems = problemsOf(thrown, sketch);
      const unknown = sketch?.steps.filter(({ cap }) => cap === null) ?? [];
      const unseen = supervisor.hosts[0]?.catalog.isPartial
        ? unknown.map(({ alias }) => alias)
        : [];
      return {
        problems,
        plan: undefined,
        sketch,
        unseen: [...new Set(unseen)],
        isLoading: isLoading(),
      };
    } finally {
      await supervisor.run(() => Promise.resolve(COMPLETED));
      await supervisor.release();
    }
  }

  /** Runs `work` with a host for the machine at `path`. It can plan, but not run. */
  async withHost<T>(
    path: string,
    work: (host: Host) => T | Promise<T>,
    more: HostOptions = {},
  ): Promise<T> {
    const host = await Host.open({ ...this.options, machineFolder: dirname(path), ...more });
    try {
      return await work(host);
    } finally {
      await host.close();
    }
  }

  private get options(): Pick<HostOptions, 'load' | 'offline' | 'manifests'> {
    const { isGiven } = this.trust;
    return isGiven ? { load: true, manifests: this.manifests } : { load: false, offline: true };
  }

  /** It loads nothing, since a name that is half typed may be that of another program. */
  private async analyseConfig(path: string, text: string): Promise<Analysis> {
    // A blank in place of the BOM keeps the offsets.
    const config = { text: text.replace(/^\ufeff/, ' ') };
    const inSchedules = (host: Host): Problem[] =>
      mistakesIn(host.config!).flatMap((mistake) => problemsOf(mistake));
    const problems = await this.withHost(path, inSchedules, { config, load: false }).catch(
      (thrown) => problemsOf(toFailure(thrown)),
    );
    return { problems, plan: undefined, unseen: [] };
  }

  private async sketch(
    path: string,
    text: string,
    { scope, hosts }: Supervisor,
  ): Promise<PlanJson | undefined> {
    const problems = new Problems();
    const file = await readMachine(path, scope, undefined, problems, text).catch(ignore);
    if (!file) return undefined;
    const { loaded } = file;
    const [host] = hosts;
    let known: PlanJson | undefined;
    try {
      known =
        host && planJson(planMachine(resolveMachine(loaded, host.catalog, undefined, problems)));
    } catch {
      // The planner expects a machine without errors. If it gives up, the types stay unknown.
    }
    return sketchOf(loaded.wirings, known);
  }
}

function problemsOf(failure: Failure, sketch?: PlanJson): Problem[] {
  return [failure, ...failure.others].map(({ kind, message, context, hint, at: span }) => {
    const at = span && positionOf(span);
    const step = sketch?.steps.find(
      ({ span: { file, offset, end_offset: end } }) =>
        at?.file === file && at.offset >= offset && at.offset < end,
    );
    return { kind, message, context, hint, at, step: step?.name };
  });
}
