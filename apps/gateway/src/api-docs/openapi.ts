import { RequestMethod, type Type } from '@nestjs/common';
import {
  HTTP_CODE_METADATA,
  METHOD_METADATA,
  PATH_METADATA,
  ROUTE_ARGS_METADATA,
} from '@nestjs/common/constants.js';
import { z } from 'zod';
import { ACCESS_RULE, type AccessRule } from '../access/rules.js';
import { ACCEPTED } from '../http/input.js';
import shapes from './shapes.json' with { type: 'json' };

type JsonSchema = { properties?: Record<string, object>; required?: string[] };

const replies: Record<string, { description?: string; schema?: object } | undefined> =
  shapes.replies;

export function inputSchema(schema: z.ZodType): JsonSchema {
  const { $schema, ...described } = z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });
  return described as JsonSchema;
}

/** Requests come from the schemas that validate them, and replies from the handlers' types. */
export function openApiDocument(controllers: Type[], version: string): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const controller of controllers) {
    for (const name of Object.getOwnPropertyNames(controller.prototype)) {
      const handler = (controller.prototype as Record<string, object>)[name] ?? {};
      const method =
        RequestMethod[Reflect.getMetadata(METHOD_METADATA, handler) as number]?.toLowerCase();
      if (!method) continue;
      pathsOf(controller, handler).forEach((path, index) => {
        const operationId = `${controller.name.replace('Controller', '')}.${name}${index || ''}`;
        (paths[path] ??= {})[method] = {
          operationId,
          ...operation(controller, name, method, path),
        };
      });
    }
  }
  return {
    openapi: '3.1.0',
    info: {
      title: 'Millrace',
      version,
      description: 'Any parameter may also be sent in the query, a form or a JSON object.',
    },
    security: [{ bearer: [] }, { basic: [] }],
    paths,
    components: {
      schemas: shapes.schemas,
      securitySchemes: {
        bearer: { type: 'http', scheme: 'bearer' },
        basic: { type: 'http', scheme: 'basic' },
      },
    },
  };
}

function pathsOf(controller: Type, handler: object): string[] {
  const [prefixes = [], ends = []] = [controller, handler].map((each) =>
    [Reflect.getMetadata(PATH_METADATA, each) as string | string[]].flat(),
  );
  const joined = prefixes.flatMap((prefix) =>
    ends.map((end) => `/${`${prefix}/${end}`.split('/').filter(Boolean).join('/')}`),
  );
  return joined.map((path) => path.replace(/:(\w+)/g, '{$1}').replace('*', '{page}'));
}

function operation(controller: Type, name: string, method: string, path: string): object {
  const handler = (controller.prototype as Record<string, object>)[name] ?? {};
  const rule = Reflect.getMetadata(ACCESS_RULE, handler) as AccessRule | undefined;
  const injected = Object.values(
    (Reflect.getMetadata(ROUTE_ARGS_METADATA, controller, name) ?? {}) as Record<
      string,
      { data?: { parsedBy?: z.ZodType } }
    >,
  );
  const accepted = Reflect.getMetadata(ACCEPTED, handler) as
    { json?: z.ZodType; parameters?: z.ZodType } | undefined;
  const parsedBy =
    injected.find(({ data }) => data?.parsedBy)?.data?.parsedBy ?? accepted?.parameters;
  const { properties = {}, required = [] } = parsedBy ? inputSchema(parsedBy) : {};

  const inPath = [...path.matchAll(/\{(\w+)\}/g)].map(([, parameter = '']) => parameter);
  const others = Object.entries(properties).filter(([key]) => !inPath.includes(key));
  const hasBody = method === 'post' || method === 'put';
  const fields = hasBody &&
    others.length > 0 && {
      schema: {
        type: 'object',
        properties: Object.fromEntries(others),
        required: required.filter((key) => !inPath.includes(key)),
      },
    };
  const json = accepted?.json ? { schema: inputSchema(accepted.json) } : fields;
  const { description, schema } = replies[`${controller.name}.${name}`] ?? {};
  const status =
    (Reflect.getMetadata(HTTP_CODE_METADATA, handler) as number | undefined) ??
    (method === 'post' ? 201 : 200);
  return {
    tags: [controller.name.replace('Controller', '')],
    description,
    'x-role': rule?.role,
    ...(rule?.role === 'none' && { security: [] }),
    parameters: [
      ...inPath.map((key) => ({
        name: key,
        in: 'path',
        required: true,
        schema: properties[key] ?? { type: 'string' },
      })),
      ...(hasBody ? [] : others).map(([key, each]) => ({
        name: key,
        in: 'query',
        required: required.includes(key),
        schema: each,
      })),
    ],
    ...(json && {
      requestBody: {
        content: {
          'application/json': json,
          ...(fields && { 'application/x-www-form-urlencoded': fields }),
        },
      },
    }),
    responses: {
      [status]: {
        description: 'Done',
        ...(schema && { content: { 'application/json': { schema } } }),
      },
      default: {
        description: 'Refused',
        content: { 'application/json': { schema: shapes.error } },
      },
    },
  };
}
