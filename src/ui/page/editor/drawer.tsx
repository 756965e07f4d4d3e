import { ChevronDown, ChevronUp, Maximize2, Minimize2 } from 'lucide-react';
import { type KeyboardEvent, type ReactNode, useId, useState } from 'react';

import { LazyPart } from '../common/lazy-part.js';
import { DrawerEdge } from './drawer-edge.js';
import { useEditedMachine } from './edited-machine.js';
import { DRAWER_TABS } from './panels.js';

/** The chosen tab outlasts a reload, and with it the view of a run. */
const TAB_KEY = 'capdag.drawer';
const HEIGHTS_KEY = 'capdag.drawer-heights';
/** In percent of the editor. Problems need less room than the other tabs. */
const HEIGHTS = { short: 20, usual: 45, tall: 80 };

/** The tabs below the text. */
export function Drawer(): ReactNode {
  const { path, text, analysis } = useEditedMachine();
  const tabs = DRAWER_TABS.filter(({ isFor }) => isFor(path, text));
  const id = useId();
  // Only the problems are worth the room before the user asks for a tab.
  const first = tabs.find(({ title }) => title === 'Problems')?.title;
  const kept = tabs.find(({ title }) => title === sessionStorage.getItem(TAB_KEY))?.title;
  const [current, setCurrent] = useState(kept ?? first);
  const [mounted, setMounted] = useState(new Set([first, kept]));
  const [isTall, setTall] = useState(false);
  const [heights, setHeights] = useState(() => ({
    ...HEIGHTS,
    ...(JSON.parse(localStorage.getItem(HEIGHTS_KEY) ?? '{}') as object),
  }));
  if (tabs.length === 0) return null;

  const choose = (title: string | undefined): void => {
    setCurrent(title);
    sessionStorage.setItem(TAB_KEY, title ?? '');
    setMounted(new Set(mounted).add(title));
  };
  const moveFocus = ({ key, target }: KeyboardEvent): void => {
    const { previousElementSibling: left, nextElementSibling: right } = target as Element;
    const next = key === 'ArrowLeft' ? left : key === 'ArrowRight' ? right : null;
    (next as HTMLElement | null)?.focus();
  };
  const count = analysis?.problems.length ?? 0;
  const size = isTall ? 'tall' : current === first ? 'short' : 'usual';
  const resize = (percent: number): void => {
    setHeights({ ...heights, [size]: percent });
    localStorage.setItem(HEIGHTS_KEY, JSON.stringify({ ...heights, [size]: percent }));
  };
  return (
    <section
      className="drawer"
      style={{ height: current && `${heights[size]}%` }}
      aria-label="Panels"
    >
      {current && <DrawerEdge percent={heights[size]} onChange={resize} />}
      <header className="row">
        <div role="tablist" className="grow" onKeyDown={moveFocus}>
          {tabs.map(({ title }) => (
            <button
              key={title}
              role="tab"
              className="quiet"
              aria-selected={title === current}
              aria-controls={id + title}
              onClick={() => choose(title)}
            >
              {title}
              {title === first && count > 0 && (
                <span className="badge" data-tone="danger">
                  {count}
                </span>
              )}
            </button>
          ))}
        </div>
        {current && (
          <button
            className="quiet"
            aria-label={isTall ? 'Make the panel smaller' : 'Make the panel larger'}
            onClick={() => setTall(!isTall)}
          >
            {isTall ? <Minimize2 /> : <Maximize2 />}
          </button>
        )}
        <button
          className="quiet"
          aria-label={current ? 'Hide the panel' : 'Show the panel'}
          onClick={() => choose(current ? undefined : tabs[0]!.title)}
        >
          {current ? <ChevronDown /> : <ChevronUp />}
        </button>
      </header>
      {tabs.map(({ title, component: Panel }) => (
        <div
          key={title}
          id={id + title}
          role="tabpanel"
          aria-label={title}
          hidden={title !== current}
        >
          <LazyPart>{mounted.has(title) && <Panel />}</LazyPart>
        </div>
      ))}
    </section>
  );
}
