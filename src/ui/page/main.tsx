import './theme.css';
import './common/controls.css';

import { QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';

import { queries } from './common/queries.js';
import { App } from './shell/app.js';
import { followOtherTabs, takeTokenFromAddress } from './shell/sign-in.js';
import { applyTheme } from './shell/theme-button.js';

applyTheme();
await takeTokenFromAddress();
followOtherTabs();
createRoot(document.getElementById('root')!).render(
  <QueryClientProvider client={queries}>
    <App />
  </QueryClientProvider>,
);
