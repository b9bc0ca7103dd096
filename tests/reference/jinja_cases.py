"""Writes jinja_cases.jsonl: small templates, each with what transformers renders for it, or null if that fails."""

import json
from pathlib import Path

from transformers.utils.chat_template_utils import render_jinja_template

VARIABLES = {
    "s": " Héllo, wörld ß 🙂\n",
    "n": [3, 1, 2],
    "d": {"b": 1, "A": [True, None, 1.5], "items": "x", "pop": 2},
    "people": [{"name": "b", "age": 3, "pet": {"kind": "cat"}}, {"name": "A", "age": 0}, {"name": "a", "age": 3}],
    "odd": "a'b\"c\\\t\x01\x7f\xa0\u2028é<&>",
    "reals": [0.1, 1e16, 1e15, 1e-5, 0.0001, -0.0, 123456.789, 1e300, 5e-324, 2.0],
}

# Each line is printed by a template of its own.
EXPRESSIONS = r"""
1 + 2 * 3 - 4 / 8, 7 // 2, -7 // 2, -7 % 3, 7 % -3, 2 ** 10, 2 ** -1, 2 ** 3 ** 2, -2 ** 2, 7.5 // 2, -7.5 % 2
1 ~ 2 * 3 ~ none ~ missing, true + true, +1, - -1, 1_000, 1e3, 1.5E-2
1 / 0
1 + 'a'
'a' + missing
'a' + none
missing.x
missing[0]
d.missing.x
none.x, n[7], n[-4], n['x'], d[0], n.0, [[1, 2]].0.1, n[true]
'ab' * 2, 2 * [1], [1] + [2], (1,) + (2,), 'a' * -1, ()
1 < 2 < 3, 3 > 2 > 2, 'a' <= 'b', [1, 2] < [1, 3], 1 == 1.0, true == 1, [1] == (1,), {'a': 1} != {'a': 1.0}
1 < 'a'
missing == missing, missing == none, not missing, 1 in missing, missing in n, 'b' in d, 'llo' in s, 4 not in n
1 in s
0 or '' or 'x', 1 and [] and 2, not 1 == 2, 1 if false, 1 if false else 2 if true else 3
s[1:4], s[-2], s[::-1], n[1:], n[:-1], n[::2], n[5:], n[-9:9], n[2:0:-1], n[none:1], (1, 2)[1:]
d.A[1][1:]
'a' "b" '\x41\101\u00e9\U0001F642\d\'\n'
{'a': {'b': 1}}, {1: 2, 1.0: 3}, [1, 2,], d, odd
[odd, "it's", missing], reals
d.b, d['items'], d.items is callable, d.pop is defined, d['pop'], people[0]['keys'] is defined
d.get('b'), d.get('z'), d.get('z', 1), d.keys() | list, d.values() | list, d.items() | list, d.items() | length
n.append(1)
n.index(1), n.count(3), dict(a=1), dict([['a', 1]], b=2), range(3) | list, range(5, 0, -2) | list, range(4)[1]
range(100001)
s.strip(), s.lstrip(' H'), s.rstrip(), s.split(), s.split(none, 1), s.split('l'), s.split('l', 1), ''.split(',')
s.rsplit('l', 1), s.rsplit(none, 1), 'a\r\nb\n\nc'.splitlines(), 'a\nb\n'.splitlines(true)
s.upper(), s.lower(), "it's a-b".title(), 'aB'.capitalize(), 'ΟΔΟΣ İ'.lower(), "it's a-b (c" | title
s.startswith(' H'), s.endswith(('x', '\n')), 'a'.endswith('abc'), 'abc'.removeprefix('a'), 'abc'.removesuffix('x')
s.replace('l', 'L', 2), 'ab'.replace('', '-'), 121 | replace(1, 3), s.find('l'), s.rfind('l'), s.find('l', 5)
s.find('z'), s.count('l'), 'aaa'.count('aa'), s.find('', 99), '-'.join(['a', 'b'])
'-'.join(n)
'{} {{}} {x}'.format(1, x='y'), '{1}{0}'.format('a', none), '%s %d%% %r' % ('a', 1, 'b'), '%s!' | format(n)
d | tojson, odd | tojson, (odd ~ '🙂') | tojson(ensure_ascii=true), reals | tojson, {1: (), none: {}} | tojson
d | tojson(indent=2, sort_keys=true) ~ d | tojson(separators=(',', ':')) ~ [[], [1]] | tojson(indent=0)
missing | tojson
missing | default('a'), none | default('a'), '' | d('a', true), missing | default, missing | length, missing | trim
none | length
s | trim | length, 'xax' | trim('x'), none | string, n | string, 'ab' | list, d | list, none | upper
n | first, n | last, [] | first, n | reverse | list, 'ab' | reverse, n | sum, people | sum('age', 1), -2 | abs
n | join, n | join(', '), people | join('/', 'name'), n | min, people | max(attribute='age'), [] | min
n | sort, n | sort(true), people | sort(attribute='name'), people | sort(attribute='age', reverse=true)
d | dictsort, d | dictsort(true, reverse=true), {'a': 2, 'b': 1} | dictsort(by='value'), ['a', 'A', 'b'] | unique | list
people | map(attribute='pet') | list, people[:1] | map(attribute='pet.kind') | list, none | map('upper') | list
people | map(attribute='x', default=1) | list, ['a'] | map('replace', 'a', 'b') | list
people | selectattr('age') | list, people | rejectattr('name', 'in', ['a', 'b']) | list, n | select('odd') | list
n | reject('equalto', 1) | list, n | select('>', 1) | first, 1 if [] | select else 2, missing | items | list
n | select | length
'a\n\nb' | indent, 'a\n\nb\n' | indent(2, true, true), 'a\nb' | indent('> ', first=true)
'12' | int, ' 1.9 ' | int, 'x' | int, none | int(7), 2.9 | int, '1e2' | float, 1 | float, true | int
('<' | safe) + odd, odd | e, (odd | safe) ~ '<', '<' + ('>' | safe), odd | e | e
missing is iterable, missing is sequence, none is iterable, s is sequence, d is sequence, d is mapping, 1 is boolean
true is number, true is integer, 1.0 is float, 0 is false, false is false, 4 is divisibleby 2, 3 is not even
none is none and 1 is sameas true, 1 is in n, 2 is ge(2), missing is undefined, s is string
1 | nonsense
raise_exception('no')
strftime_now('%Y') | length, strftime_now('%% é'), strftime_now('%-m') | int > 0
messages, tools, documents, add_generation_prompt
"""

STATEMENTS = [
    "a\n  {% if true %}\n  b\n  {% endif %}\nc\n",
    "a  {% if true %}  b {%- endif -%} \n c\n\n",
    "  {{ 1 }}\n  {# note #}\n \t{%+ if true +%}\n{{- 2 -}}\n{% endif %}  {% if true %}x{% endif %}",
    "a\r\n  {% if true %}\r\nb\rc{% endif %}\r\n",
    "a {#- x -#} b {# {{ #}{ } }} {{ '}}' }}{{ {'a': {'b': 1}}}}",
    "{% raw %}\n{{ a }} {% b %}\n  {% endraw %}\nc {%- raw -%} d {%- endraw %}",
    "{% if 0 %}a{% elif 0 %}b{% elif 1 %}c{% else %}d{% endif %}{% if 0 %}{{ 1 | nonsense }}{% else %}e{% endif %}",
    "{% for x in n %}{{ loop.index, loop.index0, loop.first, loop.last, loop.revindex, loop.revindex0 }}{% endfor %}",
    "{% for x in n if x > 1 %}{{ loop.length, loop.previtem, loop.nextitem }}{% endfor %}{{ x }}",
    "{% for k, v in d.items() %}{{ k }}={{ v }};{% endfor %}{% for a, (b, c) in [(1, 'xy')] %}{{ c }}{% endfor %}",
    "{% for a, b in [[1]] %}{% endfor %}",
    "{% for x in none %}{% endfor %}",
    "{% for x in missing %}a{% else %}b{% endfor %}{% for x in n %}{% break %}{% else %}c{% endfor %}",
    "{% for x in range(9) %}{% if x == 1 %}{% continue %}{% elif x == 4 %}{% break %}{% endif %}{{ x }}{% endfor %}",
    "{% for x in 'ab' %}{% for y in n %}{{ loop.index }}{% endfor %}{{ loop.index }}{% endfor %}",
    "{% set t = 0 %}{% for x in n %}{{ t }}{% set t = t + x %}{{ t }}{% endfor %}{{ t }}",
    "{% set ns = namespace(t=0) %}{% for x in n if ns.t < 4 %}{% set ns.t = ns.t + x %}{% endfor %}{{ ns.t, ns.u }}",
    "{% set d.b = 1 %}",
    "{% set a = 'x' ~ 'y' %}{% set b = a + '1' %}{% set c = a + '2' %}{{ a, b, c, a[:1] + '3', a }}",
    "{% set g = n | select %}{{ g | first }}{{ g | list }}{{ g | list }}",
    "{% set a, b = 1, 2 %}{% set c | upper %}x{{ b }}{% set a = 5 %}{% endset %}{{ a, c }}",
    "{% macro f(a, b=a + 1, c=none) %}{{ a, b, c, t }}{% endmacro %}{% set t = 1 %}{{ f(1) }}{{ f(c=3, a=2)[1] }}",
    "{% macro f(k) %}{{ k }}{{ f(k - 1) if k }}{{ x }}{% endmacro %}{% for x in n %}{{ f(x) }}{% endfor %}{{ f() }}",
    "{% macro f() %}{% endmacro %}{{ f(1) }}",
    "{% macro f(a) %}[{{ caller(a) }}]{% endmacro %}{% call(b) f(1) %}{{ b }}{{ n }}{% endcall %}",
    "{% filter trim | upper %} a {% endfilter %}{% generation %}b{% set t = 1 %}{% endgeneration %}{{ t }}",
    "{% if true %}",
    "{% endif %}",
    "{% break %}",
    "{{ 1 + }}",
    "{{ 'a }}",
    "{# a",
]


def rendered(template: str) -> str | None:
    conversation = [{"role": "user", "content": "Hi"}]
    try:
        return str(render_jinja_template([conversation], None, None, template, False, False, True, **VARIABLES)[0][0])
    except Exception:
        return None


templates = ["{{ " + line + " }}" for line in EXPRESSIONS.strip().splitlines()] + STATEMENTS
lines = [VARIABLES] + [{"template": template, "output": rendered(template)} for template in templates]
Path(__file__).with_suffix(".jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
