import { resolve } from 'node:path';
import { type JobParameter, PARAMETER_TYPES } from '@millrace/batch-store';
import { MASK, maskValue } from '@millrace/contracts';
import { invalid } from '../errors.js';
import { fileVersion } from '../files/file-version.js';
import { isIsoDate } from '../files/dates.js';

interface ValueTypes {
  string: string;
  integer: number;
  number: number;
  boolean: boolean;
  date: Date;
  /** A path. The file's content identifies the instance too, so a new file is a new instance. */
  file: string;
  /** Text that is never stored, and does not identify the instance. */
  secret: string;
}

export type ParameterType = keyof ValueTypes;

export type ParameterOptions = {
  [Type in ParameterType]: {
    type: Type;
    default?: ValueTypes[Type];
    optional?: boolean;
    /** True unless set. */
    identifying?: boolean;
  };
}[ParameterType];

export type ParameterSpecs = Record<string, ParameterType | ParameterOptions>;

type ValueOf<Spec> = Spec extends ParameterType
  ? ValueTypes[Spec]
  : Spec extends { type: infer Type extends ParameterType }
    ? ValueTypes[Type] | (Spec extends { optional: true } ? undefined : never)
    : never;

export type ParameterValues<Specs extends ParameterSpecs> = {
  -readonly [Name in keyof Specs]: ValueOf<Specs[Name]>;
};

/** Values that a program gives in place of the command line. */
export type ParameterInput<Specs extends ParameterSpecs> = Partial<ParameterValues<Specs>> &
  Record<string, unknown>;

interface Codec {
  javaType: string;
  expected: string;
  /** Undefined if the text is not of this type. */
  parse(text: string): unknown;
}

const text: Codec = { javaType: PARAMETER_TYPES.string, expected: 'text', parse: (value) => value };

const codecs: Record<ParameterType, Codec> = {
  string: text,
  secret: text,
  file: { ...text, expected: 'a path', parse: (value) => (value ? resolve(value) : undefined) },
  integer: {
    javaType: PARAMETER_TYPES.long,
    expected: 'a whole number',
    parse: (value) => (/^[+-]?\d{1,15}$/.test(value) ? Number(value) : undefined),
  },
  number: {
    javaType: PARAMETER_TYPES.double,
    expected: 'a number',
    parse: (value) => (value.trim() && Number.isFinite(Number(value)) ? Number(value) : undefined),
  },
  boolean: {
    javaType: PARAMETER_TYPES.boolean,
    expected: 'true or false',
    parse: (value) => (/^(true|false)$/i.test(value) ? value.toLowerCase() === 'true' : undefined),
  },
  date: {
    javaType: PARAMETER_TYPES.date,
    expected: 'a date such as 2024-01-31, or an instant such as 2024-01-31T10:00:00Z',
    parse(value) {
      const iso = value.replaceAll('/', '-');
      const valid = isIsoDate(iso.slice(0, 10)) && /^.{10}(T.*(Z|[+-]\d\d:\d\d))?$/.test(iso);
      return valid && !Number.isNaN(Date.parse(iso)) ? new Date(iso) : undefined;
    },
  },
};

export function optionsOf(spec: ParameterSpecs[string]): ParameterOptions {
  return typeof spec === 'string' ? { type: spec } : spec;
}

function asText(value: unknown): string {
  return typeof value === 'object' ? (value as Date).toISOString() : String(value);
}

export function parametersFromValues(values: Record<string, unknown>): JobParameter[] {
  return Object.entries(values)
    .filter(([, value]) => value != null)
    .map(([name, value]) => ({
      name,
      type: text.javaType,
      value: asText(value),
      identifying: true,
    }));
}

/** Checks the given parameters against the declared ones, and adds defaults. Others are kept. */
export function completeParameters(specs: ParameterSpecs, given: JobParameter[]): JobParameter[] {
  const declared = Object.entries(specs).flatMap(([name, spec]): JobParameter[] => {
    const { type, optional, identifying = true, default: fallback } = optionsOf(spec);
    const found = given.findLast((parameter) => parameter.name === name);
    if (!found && fallback === undefined) {
      if (optional) return [];
      throw invalid('JOB_PARAMETERS_INVALID', `The parameter "${name}" is missing.`, hint(name));
    }
    const value = codecs[type].parse(found?.value ?? asText(fallback));
    if (value === undefined) {
      const message = `The parameter "${name}" must be ${codecs[type].expected}, not "${found?.value}".`;
      throw invalid('JOB_PARAMETERS_INVALID', message);
    }
    return [
      {
        name,
        type: codecs[type].javaType,
        value: asText(value),
        identifying: identifying && found?.identifying !== false && type !== 'secret',
      },
    ];
  });
  return [...declared, ...given.filter(({ name }) => !Object.hasOwn(specs, name))];
}

function hint(name: string): string {
  return `Give it as --${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}=VALUE.`;
}

/** For each identifying file, one more parameter that stands for its content. */
export async function fileVersions(
  specs: ParameterSpecs,
  parameters: JobParameter[],
): Promise<JobParameter[]> {
  const files = parameters.filter(
    ({ name, identifying }) => identifying && typeOf(specs, name) === 'file',
  );
  return Promise.all(
    files.map(async (file) => ({
      ...file,
      name: `${file.name}.sha256`,
      value: await fileVersion(file.value),
    })),
  );
}

/** What may be stored: no secrets, and no password inside a URL. */
export function withoutSecrets(specs: ParameterSpecs, parameters: JobParameter[]): JobParameter[] {
  return parameters.map((parameter) => ({
    ...parameter,
    value: typeOf(specs, parameter.name) === 'secret' ? MASK : maskValue('', parameter.value),
  }));
}

/** The values of stored parameters. What was too secret to store comes from the current launch. */
export function parameterValues(
  specs: ParameterSpecs,
  stored: JobParameter[],
  given: JobParameter[],
): Record<string, unknown> {
  const restored = stored.flatMap((parameter) =>
    parameter.value.includes(MASK)
      ? given.filter(({ name }) => name === parameter.name)
      : parameter,
  );
  return Object.fromEntries(
    completeParameters(specs, restored).map(({ name, value }) => [
      name,
      codecs[typeOf(specs, name)].parse(value),
    ]),
  );
}

function typeOf(specs: ParameterSpecs, name: string): ParameterType {
  return optionsOf((Object.hasOwn(specs, name) && specs[name]) || 'string').type;
}
