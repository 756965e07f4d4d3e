import { Moon, Sun, SunMoon } from 'lucide-react';
import { type ReactNode, useState } from 'react';

const KEY = 'capdag.theme';
const THEMES = {
  system: { icon: SunMoon, next: 'light' },
  light: { icon: Sun, next: 'dark' },
  dark: { icon: Moon, next: 'system' },
} as const;
type Theme = keyof typeof THEMES;

function chosen(): Theme {
  const stored = localStorage.getItem(KEY);
  return stored === 'light' || stored === 'dark' ? stored : 'system';
}

export function applyTheme(): void {
  document.documentElement.dataset.theme = chosen();
}

export function ThemeButton(): ReactNode {
  const [theme, setTheme] = useState(chosen);
  const { icon: Icon, next } = THEMES[theme];
  const change = (): void => {
    localStorage.setItem(KEY, next);
    applyTheme();
    setTheme(next);
  };
  const label = `Theme: ${theme}`;
  return (
    <button className="quiet" aria-label={label} title={label} onClick={change}>
      <Icon />
    </button>
  );
}
