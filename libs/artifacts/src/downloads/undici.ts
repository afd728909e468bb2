// The bundler gives a CommonJS package no named exports under `import()`; this module has them.
export { Agent, ProxyAgent, request } from 'undici';
