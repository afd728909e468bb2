/** Good texts of a language, and the pieces from which to make bad ones. */
interface Material {
  samples: string[];
  pieces: string[];
  /** The longest text that can reach its parser, if that is less than the usual. */
  longest?: number;
  /** What a longer search has found. */
  wereSlow?: string[];
}

/** Written with "_" between them. */
const pieces = (all: string) => all.split('_');

export const LANGUAGES = {
  'task DSL': {
    samples: [
      `a --x='b c' 'FAILED'->b '*'->:z && <c || d 0->$END>; z: e && (f && g)`,
      'a --x=1 --y="2"',
    ],
    pieces: pieces(`a_ _&&_||_<_>_(_)_->_:_;_'_"_''_*_--x=_\n_1_$FAIL_\\_._-`),
  },
  'stream DSL': {
    samples: [`:a.b > x: f --e='it''s' | log --n=1`, 'a || b', ':a --group=g > :b'],
    pieces: pieces(`a_ _|_||_>_:_._;_'_"_''_--x=_\n_*_/_#_-`),
    wereSlow: [`:a > :b${'*'.repeat(400_000)}`],
  },
  properties: {
    samples: ['app.a.b=1,2, deployer.a.c=x=y,--version.a=1'],
    pieces: pieces(`,_ _=_app._,app._--_a_"_\n`),
  },
  arguments: {
    samples: ['--a=1 2 "b c" --url=x://u:p@h?password=1 app.a.1=--password=x'],
    pieces: pieces(` _"_=_-_--_a_://_:_@_app._._1_password_?password=`),
  },
  placeholders: { samples: ['${a} ${secret:B}'], pieces: pieces('$_{_}_${_a_secret:') },
  'property keys': { samples: ['a[b.c].d[0]'], pieces: pieces('[_]_._a') },
  commands: {
    samples: [`# a\ntask create a --definition "b --c='d \\" e'" \\\n --f\r\n`],
    pieces: pieces(`"_'_\\_\n_\\\n_\r_ _#_//_a`),
  },
  expressions: {
    samples: [
      `payload.a[0] + 1.5 > 2 and not (headers['a'] matches 'b+') ? {x: {1, 2}} : null ?: 'it''s'`,
      `#jsonPath(payload, '$.a[1]').substring(0, 1).replaceAll('b', '$0').split('c').size()`,
      `T(Integer).parseInt('7') % 2 * payload.n / T(Math).abs(-3) - new String(payload).hashCode()`,
    ],
    pieces: pieces(
      `payload_._?._(_)_[_]_{_}_,_'_"_ _-_!_+1_/0_*payload.n_?_:_0_1e999_9999999999999999999_null_.trim()_\\_$`,
    ),
    longest: 10_000,
  },
  payloads: {
    samples: ['{"a":{"a":[12345678901234567890,"\\""]}}'],
    pieces: pieces(`{_}_[_]_{"a":_"_\\_,_ _1_._e_-_\0`),
  },
  'option lists': { samples: [`a='b,c',d={e,f}`], pieces: pieces(`'_"_,_(_)_ _a`) },
  'SQL with names': {
    samples: [`select :a::int, ':b' -- :c\n/* :d */`],
    pieces: pieces(`'_"_:_:a_--_/*_*/_\n_ _$$`),
  },
  'JSON contexts': {
    samples: ['{"@class":"java.util.HashMap","a":["java.lang.Long",5],"b":["java.util.Date",1]}'],
    pieces: pieces(`{_}_[_]_"_,_9_["java.lang.Long",_java.lang._e_-`),
  },
  // In hexadecimal: a HashMap of "a" to "b", and the tags and lengths of Java's serialization.
  'Java contexts': {
    samples: [
      '737200116a6176612e7574696c2e486173684d61700507dac1c31660d103000246000a6c6f6164466163746f724900097468726573686f6c6478703f4000000000000c77080000001000000001740001617400016278',
    ],
    pieces: pieces('70_71007e0000_72_73_740000_75_76_7700_78_79_7a_7b_7c_7d_7e_00_ff_7fffffff'),
  },
  intervals: {
    samples: ['2027-01-31T06:00:00.5+01:00/P1Y1M1W1DT1H1M1.5S', 'P1D/2027'],
    pieces: pieces('/_-_T_:_P_Z_0_9_99999_M_._ '),
  },
  durations: { samples: ['1h 30.5m', 'P1DT2H'], pieces: pieces('1_._ _s_m_1s_P_T_-') },
  cron: {
    samples: ['*/5 1-3,7 L * ?', '0 30 2 ? FEB MON#5 *', '0 0 0 LW 2 ?', '0 2 29 2 5L', '@daily'],
    pieces: pieces(' _*_?_/_-_,_#_L_W_0_1_1,_7_31_60_99999999999_SUN_@'),
  },
  'app URIs': {
    samples: ['https://u:p@h/a-1.2.jar?key=1', 'maven://g.h:a:jar:c:1.0', 'file:///a-1.sh'],
    pieces: pieces('://_:_/_@_?_&_#_%_-_-1_._a_ _key_['),
  },
  'import files': {
    samples: [
      '# a\ntask.a=file:///a-1.jar\ntask.a.bootVersion : 3\ntask.a.metadata file:\\\n ///m',
    ],
    pieces: pieces('\n_\\_\\\n_\\u_=_ _#_._a_task.a=file:///a\n'),
  },
  'broker URLs': {
    samples: ['amqp://u:p@a:1,[::1]/v?heartbeat=5', 'kafka://a?sasl=plain'],
    pieces: pieces('@_:_,_/_?_&_%_#_[_a_\n'),
    longest: 10_000,
  },
  // The reader hands its parser a block at a time.
  CSV: { samples: ['a,"b""\nc",d\n'], pieces: pieces(`"_""_,_\n_ _a_"a"a\n`), longest: 65_536 },
} satisfies Record<string, Material>;

export type Language = keyof typeof LANGUAGES;
export const materialOf = (language: Language): Material => LANGUAGES[language];
