import js from '@eslint/js';
import nx from '@nx/eslint-plugin';
import { defineConfig, globalIgnores } from 'eslint/config';
import reactHooks from 'eslint-plugin-react-hooks';
import ts from 'typescript-eslint';

const tests = ['**/*.spec.ts', '**/*.contract.ts', '**/fixtures/**', 'e2e/**'];
const libraries = ['public', 'server', 'testing'];

const depConstraints = [
  // What users import must load neither Nest nor TypeORM.
  {
    sourceTag: 'public',
    onlyDependOnLibsWithTags: ['public'],
    bannedExternalImports: ['@nestjs/*', 'typeorm'],
  },
  { sourceTag: 'program', onlyDependOnLibsWithTags: ['public'] },
  { sourceTag: 'server', onlyDependOnLibsWithTags: ['public', 'server'] },
  { sourceTag: 'service', onlyDependOnLibsWithTags: ['public', 'server'] },
  { sourceTag: 'command', onlyDependOnLibsWithTags: ['public', 'server', 'service'] },
  { sourceTag: 'testing', onlyDependOnLibsWithTags: libraries },
  { sourceTag: 'tooling', onlyDependOnLibsWithTags: libraries },
];

export default defineConfig(
  globalIgnores(['dist', '.cache', '.nx']),
  js.configs.recommended,
  ts.configs.strict,
  {
    rules: {
      // Node's globals are not declared here, and the type checker covers the source.
      'no-undef': 'off',
      eqeqeq: ['error', 'smart'],
      '@typescript-eslint/no-extraneous-class': ['error', { allowWithDecorator: true }],
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }],
    },
  },
  {
    files: ['**/*.ts', '**/*.tsx'],
    ignores: tests,
    languageOptions: { parserOptions: { project: './tsconfig.json' } },
    plugins: { '@nx': nx },
    rules: {
      '@nx/enforce-module-boundaries': [
        'error',
        {
          depConstraints,
          checkDynamicDependenciesExceptions: ['@millrace/.*'],
          // Tests use the test kit, which uses the libraries under test.
          ignoredCircularDependencies: [['testing', '*']],
        },
      ],
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-floating-promises': 'error',
      '@typescript-eslint/no-misused-promises': 'error',
      '@typescript-eslint/await-thenable': 'error',
      '@typescript-eslint/switch-exhaustiveness-check': [
        'error',
        { considerDefaultExhaustiveForUnions: true },
      ],
    },
  },
  {
    files: tests,
    rules: {
      // Tests have no types, so no other rule sees this promise.
      'no-restricted-syntax': [
        'error',
        {
          selector: "ExpressionStatement > CallExpression[callee.object.name='fc']",
          message: 'Await it: otherwise the test passes before the property is checked.',
        },
      ],
    },
  },
  {
    files: ['apps/dashboard/**/*.{ts,tsx}'],
    ignores: tests,
    languageOptions: { parserOptions: { project: './apps/dashboard/tsconfig.json' } },
    plugins: { 'react-hooks': reactHooks },
    rules: { 'react-hooks/rules-of-hooks': 'error', 'react-hooks/exhaustive-deps': 'error' },
  },
);
