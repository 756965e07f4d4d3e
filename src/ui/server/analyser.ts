import { basename, dirname } from 'node:path';

import { ignore } from '../../async/waiting.js';
import { Failure, toFailure, usage } from '../../events/failure.js';
import { positionOf } from '../../events/position.js';
import { COMPLETED } from '../../events/verdict.js';
import { hasHomeConfig } from '../../io/home.js';
import { readMachine } from '../../io/machine-file.js';
import { Problems } from '../../notation/problems.js';
import { planJson, type PlanJson } from '../../plan/json.js';
import { planMachine } from '../../plan/layout/plan-machine.js';
import { resolveMachine } from '../../plan/resolve.js';
import { sketchOf } from '../../plan/sketch.js';
import { readCommand } from '../../project/commands/table.js';
import { configAt } from '../../project/config-file.js';
import { secretsOf, withIncluded } from '../../project/config.js';
import { Host, type HostOptions } from '../../project/host.js';
import { ManifestCache } from '../../project/manifest-cache.js';
import type { Trust } from '../../project/trust.js';
import { prepare } from '../../run/prepare.js';
import { Supervisor } from '../../run/supervisor.js';
import { mistakesIn } from '../../schedule/schedule.js';
import type { Analysis, Problem } from '../api/analysis.js';

/** A check with the registry, for problems that its cached copy may be the cause of. */
interface OnlineCheck {
  readonly question: string;
  readonly text: string;
  answer?: Analysis;
}

/**
 * Does what `check` does, in this process, and until the project is trusted with `--no-load`. No
 * answer waits for the network: a registry is asked meanwhile, once for each new set of problems.
 */
export class Analyser {
  readonly manifests = new ManifestCache();
  /** By the machine's path. */
  private readonly online = new Map<string, OnlineCheck>();
  private readonly underWay = new Set<Supervisor>();

  constructor(private readonly trust: Trust) {}

  async analyse(path: string, text: string): Promise<Analysis> {
    if (basename(path) === 'capdag.toml') return analyseConfig(path, text);
    const { hasRegistry, ...analysis } = await this.check(path, text, true);
    if (!hasRegistry || analysis.plan) return analysis;
    const isUncached = ({ message }: Problem): boolean => message.includes('while offline');
    if (!this.trust.isGiven) {
      const hint = 'the registry is asked once you trust the project';
      return {
        ...analysis,
        problems: analysis.problems.map((each) => (isUncached(each) ? { ...each, hint } : each)),
      };
    }
    const question = analysis.problems
      .map((each) => (isUncached(each) ? text : each.message))
      .join();
    let last = this.online.get(path);
    if (!last || (last.answer && last.question !== question)) {
      const asked: OnlineCheck = (last = { question, text });
      this.online.set(path, asked);
      this.check(path, text, false).then(
        (answer) => (asked.answer = answer),
        () => (asked.answer = analysis),
      );
    }
    // Only the online check knows why the registry did not answer.
    if (last.answer && last.text === text && analysis.problems.some(isUncached)) return last.answer;
    return { ...analysis, isLoading: analysis.isLoading || !last.answer };
  }

  /** Ends all that it has started. It can be used again. */
  async stop(): Promise<void> {
    for (const supervisor of this.underWay) supervisor.scope.cancel(usage('the check was stopped'));
    this.online.clear();
    await this.manifests.clear();
  }

  private async check(
    path: string,
    text: string,
    offline: boolean,
  ): Promise<Analysis & { hasRegistry: boolean }> {
    const supervisor = new Supervisor({ onEvent: ignore, stdout: undefined, purpose: 'look' });
    const options = { ...this.options, unsaved: text };
    const facts = (
      drawn: PlanJson | undefined,
    ): Omit<Analysis, 'problems' | 'plan'> & { hasRegistry: boolean } => {
      const { catalog, config } = supervisor.hosts[0] ?? {};
      const isPartial = catalog?.notLoaded.some((what) => what !== 'the registry') ?? false;
      const unseen = drawn?.steps.filter(({ cap }) => isPartial && cap === null) ?? [];
      return {
        unseen: [...new Set(unseen.map(({ alias }) => alias))],
        isLoading: isPartial && options.load,
        hasRegistry: config?.registry !== undefined || hasHomeConfig(),
      };
    };
    this.underWay.add(supervisor);
    try {
      const prepared = await prepare({ machine: path, offline }, supervisor, options);
      prepared.host.verify(prepared.plan);
      const plan = planJson(prepared.plan);
      return { problems: [], plan, ...facts(plan) };
    } catch (thrown) {
      if (!(thrown instanceof Failure)) throw thrown;
      const sketch = await this.sketch(path, text, supervisor);
      return { problems: problemsOf(thrown, sketch), plan: undefined, sketch, ...facts(sketch) };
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

  private async sketch(
    path: string,
    text: string,
    { scope, hosts: [host] }: Supervisor,
  ): Promise<PlanJson | undefined> {
    const problems = new Problems();
    const file = await readMachine(path, scope, undefined, problems, text).catch(ignore);
    if (!file) return undefined;
    const { loaded } = file;
    const draw = ({ catalog }: Host): PlanJson => {
      let known: PlanJson | undefined;
      try {
        known = planJson(planMachine(resolveMachine(loaded, catalog, undefined, problems)));
      } catch {
        // The planner expects a machine without errors. If it gives up, the types stay unknown.
      }
      return sketchOf(loaded.wirings, known);
    };
    return host ? draw(host) : this.withUsableCaps(path, draw);
  }
}

/** It opens no host, since a name that is half typed may be that of another program or variable. */
function analyseConfig(path: string, text: string): Analysis {
  let problems: Problem[] = [];
  try {
    // A blank in place of the BOM keeps the offsets.
    const config = configAt(path, text.replace(/^\ufeff/, ' '));
    const [found, configs] = [new Problems(), withIncluded(config)];
    for (const { commands, folder } of configs)
      for (const name of commands.keys)
        found.attempt(() => readCommand(commands, name, folder, secretsOf(configs)));
    for (const mistake of mistakesIn(config)) found.add(mistake);
    found.throwIfAny();
  } catch (thrown) {
    problems = problemsOf(toFailure(thrown));
  }
  return { problems, plan: undefined, unseen: [] };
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
