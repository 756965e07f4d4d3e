import {
  type ExecutionFacts,
  type ExecutionPlan,
  hasExtension,
  planExecution,
} from '../../plan/execution.js';
import { isBuiltIn } from '../../plan/layout/chains.js';
import type { Step } from '../../plan/machine.js';
import type { ChainUnit, MachinePlan, ScopePlan } from '../../plan/plan.js';
import { Switch } from '../../relay/switch.js';
import type { Clock } from '../../async/clock.js';
import { SpoolFolder } from '../../values/spool-folder.js';
import type { ChainCall, EngineRuntime } from '../runtime.js';
import { ChainDispatch } from './chain-dispatch.js';
import { ChainState } from './chain-state.js';

/** Serves chains with the cartridges behind a switch. */
export class Dispatcher implements EngineRuntime {
  readonly clock: Clock;
  readonly folder: SpoolFolder;
  private readonly executions = new WeakMap<MachinePlan, ExecutionPlan>();
  private readonly states = new WeakMap<ChainUnit, ChainState>();

  constructor(
    readonly relay: Switch,
    private readonly cores = 1,
  ) {
    ({ clock: this.clock, folder: this.folder } = relay.settings);
  }

  readonly takesBatches = (step: Step): boolean =>
    !isBuiltIn(step) && hasExtension(step, 'batches', this.facts());

  /**
   * It is decided once for each plan, so the size of the inputs counts only the first time. It
   * starts nothing.
   */
  executionOf(plan: MachinePlan, inputBytes?: number): ExecutionPlan {
    if (!this.executions.has(plan))
      this.executions.set(plan, planExecution(plan, { ...this.facts(), inputBytes }));
    return this.executions.get(plan)!;
  }

  fusedRoot(plan: MachinePlan): ScopePlan {
    return this.executionOf(plan).root;
  }

  batchSize(chain: ChainUnit, plan: MachinePlan): number {
    return this.stateOf(chain, plan).batchSize;
  }

  async runChain(call: ChainCall): Promise<void> {
    const state = this.stateOf(call.chain, call.plan);
    const startMs = this.clock.now();
    await new ChainDispatch(call, state, this.relay).run();
    state.plainSizer.measured(call.rows.length, this.clock.now() - startMs);
  }

  private facts(): ExecutionFacts {
    const { relay, cores } = this;
    return {
      serversOf: (step) => relay.providersOf(step),
      extensions: relay.settings.protocol.extensions,
      cores,
    };
  }

  private stateOf(chain: ChainUnit, plan: MachinePlan): ChainState {
    let state = this.states.get(chain);
    if (state === undefined)
      this.states.set(chain, (state = new ChainState(chain, this.executionOf(plan), this.relay)));
    return state;
  }
}
