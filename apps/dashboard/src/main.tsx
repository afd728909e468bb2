import '@mantine/core/styles.css';
import '@mantine/charts/styles.css';
import '@mantine/notifications/styles.css';
import '@xyflow/react/style.css';
import './styles.css';
import { MantineProvider } from '@mantine/core';
import { Notifications } from '@mantine/notifications';
import { QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { createBrowserRouter, RouterProvider } from 'react-router';
import { routes } from './routes.js';
import { queries } from './server/data.js';
import { readableColors, styleNonce, theme } from './theme.js';

// The name under which Mantine's scroll lock looks for the nonce.
Object.assign(globalThis, { __webpack_nonce__: styleNonce });

createRoot(document.getElementById('root') as HTMLElement).render(
  <MantineProvider
    theme={theme}
    cssVariablesResolver={readableColors}
    defaultColorScheme="auto"
    getStyleNonce={() => styleNonce}
  >
    <QueryClientProvider client={queries}>
      <Notifications />
      <RouterProvider router={createBrowserRouter(routes, { basename: '/dashboard' })} />
    </QueryClientProvider>
  </MantineProvider>,
);
