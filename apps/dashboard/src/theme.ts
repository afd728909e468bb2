import { createTheme, type CSSVariablesResolver } from '@mantine/core';

/** The Content-Security-Policy admits only the style elements that carry it. */
export const styleNonce =
  document.querySelector<HTMLElement>('meta[name=style-nonce]')?.nonce ?? '';

export const theme = createTheme({
  primaryColor: 'indigo',
  primaryShade: 8,
  defaultRadius: 'md',
  respectReducedMotion: true,
  fontFamily: 'Inter, system-ui, sans-serif',
  headings: { fontWeight: '600' },
  colors: {
    dark: [
      '#d9dde5',
      '#bcc2ce',
      '#9ca4b4',
      '#666e7f',
      '#363c49',
      '#2c313c',
      '#232731',
      '#1a1d25',
      '#12141a',
      '#0c0e12',
    ],
  },
  components: {
    Anchor: { defaultProps: { inherit: true } },
    Modal: { defaultProps: { size: 'lg', closeButtonProps: { 'aria-label': 'Close' } } },
    Notification: { defaultProps: { closeButtonProps: { 'aria-label': 'Dismiss' } } },
    Paper: { defaultProps: { withBorder: true } },
  },
});

/** Mantine's own greys and reds fall short of WCAG's contrast for small text. */
export const readableColors: CSSVariablesResolver = () => ({
  variables: {},
  light: {
    '--mantine-color-dimmed': '#596273',
    '--mantine-color-placeholder': '#6b7280',
    '--mantine-color-error': '#b91c1c',
    '--mantine-color-red-filled': '#c92a2a',
  },
  dark: {
    '--mantine-color-placeholder': '#9ca4b4',
    '--mantine-color-error': '#fca5a5',
    '--mantine-color-red-filled': '#c92a2a',
    '--mantine-color-anchor': '#91a7ff',
  },
});
