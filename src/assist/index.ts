export { cardOf } from './card.js';
export { toolsOf } from './tools/index.js';
export { inputSchemaOf, type Tool, type ToolResult } from './tools/tool.js';
export { type ConsentRequest, type Proof, Workspace, type WorkspaceOptions } from './workspace.js';
export { build, type BuildOptions, type BuildResult, type Draft } from './build/build.js';
export { type Change, writeChanges } from './build/changes.js';
export type { BuildEvent } from './build/events.js';
