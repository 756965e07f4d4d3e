export { cardOf } from './card.js';
export { toolsOf } from './tools/index.js';
export { inputSchemaOf, type Tool, type ToolResult } from './tools/tool.js';
export { type ConsentRequest, type Proof, Workspace, type WorkspaceOptions } from './workspace.js';
