import { type ComponentType, lazy } from 'react';

import { isAnalysed, isMachine, isRunnable } from './address.js';
import { ProblemsPanel } from './problems-panel.js';

/* The parts that are shown around the text. Each may be `lazy()`, and use `useOpenMachine()`. */

interface DrawerTab {
  readonly title: string;
  /** It is mounted when its tab is first chosen, and stays until another file is opened. */
  readonly component: ComponentType;
  readonly isFor: (path: string, text: string) => boolean;
}

export const DRAWER_TABS: readonly DrawerTab[] = [
  { title: 'Problems', component: ProblemsPanel, isFor: isAnalysed },
  { title: 'Run', component: lazy(() => import('../runs/run-panel.js')), isFor: isRunnable },
  { title: 'Data', component: lazy(() => import('../data/data-panel.js')), isFor: isMachine },
  {
    title: 'History',
    component: lazy(() => import('../versions/history-panel.js')),
    isFor: () => true,
  },
  {
    title: 'Environment',
    component: lazy(() => import('../settings/environment-panel.js')),
    isFor: isMachine,
  },
];

/** Beside the text of a machine. */
export const CanvasPanel = lazy(() => import('../canvas/canvas.js'));

/** Beside the text of a flow. */
export const FlowPanel = lazy(() => import('../canvas/flow-graph.js'));

/** At the right. It stays while files are switched, and `OpenMachineContext` may be undefined. */
export const BuilderPanel = lazy(() => import('../builder/builder-panel.js'));
