"""A chat template is rendered once, and what is left gives Jinja's text for any slots."""

from dataclasses import replace

import pytest
from transformers.utils.chat_template_utils import render_jinja_template

from keras_tokenize import limits, spec
from keras_tokenize.formats.prompts import prompt_layout
from keras_tokenize.formats.vocab_files import word_piece_spec

MESSAGES = [{"role": "system", "content": " {rule}"}, {"role": "user", "content": "{a} {b}\n"}]
TEXTS = ["", " ", "\n x y\u2003", "<think>", "{{ 1 }}", "text"]


def layout_of(template, messages=MESSAGES, **variables):
    named = {"bos_token": "[CLS]"}
    options = spec.Options(carried={"chat_template": template, "named_tokens": named})
    return prompt_layout(messages, replace(word_piece_spec(None), options=options), variables)


def filled(layout, texts):
    parts = [part if isinstance(part, str) else texts[part] for part in layout.parts]
    for first, stop, left, right in layout.trims:
        text = "".join(parts[first:stop])
        text = text.lstrip() if left else text
        parts[first:stop] = [text.rstrip() if right else text, *[""] * (stop - first - 1)]
    return "".join(parts)


def for_each_message(body):
    return "{{ bos_token }}{% for m in messages %}<{{ m.role }}>" + body + "{% endfor %}"


@pytest.mark.parametrize(
    "template",
    [
        for_each_message("{{ m.content }}") + "{% if add_generation_prompt %}<go>{% endif %}",
        for_each_message("{{ '[' + m['content'] | trim + ']' }}{{ m.content.lstrip() }}"),
        "{{ (messages[0].content ~ '\n' ~ messages[1].content.rstrip()).strip() }}{{ greeting }}",
        for_each_message("{% if m.content is string and m.content %}{{ m.content }}{% endif %}"),
        for_each_message(
            "{% set odd = m.content.startswith('<') or 'x' in m.content %}{{ m.content }}"
        ),
        "{% macro show(m) %}{{ m.content | string }}{% endmacro %}"
        + for_each_message("{% generation %}{{ show(m) | trim }}{% endgeneration %}"),
        "{{ messages | map(attribute='content') | join('|') }}{{ {'a': 'é'} | tojson }}",
    ],
)
def test_the_layout_gives_what_transformers_renders(template):
    layout = layout_of(template, greeting="hi")
    assert layout.slots == ("rule", "a", "b")
    for texts in ((a, b, c) for a in TEXTS for b in TEXTS for c in TEXTS[:3]):
        values = dict(zip(layout.slots, texts, strict=True))
        chat = [m | {"content": m["content"].format(**values)} for m in MESSAGES]
        options = {"add_generation_prompt": True, "bos_token": "[CLS]", "greeting": "hi"}
        (expected,), _ = render_jinja_template([chat], chat_template=template, **options)
        assert filled(layout, texts) == expected


@pytest.mark.parametrize(
    "body, cause",
    [
        ("{{ m.content.split('</think>')[-1] }}", "looks inside a slot, with split"),
        ("{{ m.content[:5] }}", "with an index"),
        ("{{ (m.content ~ '') | upper }}", "with upper"),
        ("{{ m.content }}{{ m.content | length }}", "with length"),
        ("{{ m.content | tojson }}", "with tojson"),
        ("{% filter replace('x', 'y') %}{{ m.content }}{% endfilter %}", "with replace"),
        (
            "{{ [m] | map(attribute='content') | map('trim') | map('replace', 'x', '') | join }}",
            "with replace",
        ),
        ("{{ m.content }}{% if m.content | wordcount > 50 %}!{% endif %}", "with wordcount"),
        ("{{ '%.60s' % m.content }}", "with %"),
        ("{{ '{:.60}'.format(m.content) }}", "with format"),
        ("{{ m.content }}{% if m.content and m.content in 'yes no' %}!{% endif %}", "depending on"),
        ("{{ m.content }}{{ m | tojson(ensure_ascii=true) }}", "a filter that rewrites it"),
        ("{{ m.content }}{% if 'secret' in m.content | trim %}!{% endif %}", "depending on"),
        ("{{ m.content }}{% if m.content.strip() == 'stop' %}!{% endif %}", "depending on"),
        ("{% if m.content.strip() %}[{{ m.content }}]{% endif %}", "depending on"),
        ("{{ raise_exception('No system role') }}", r"refuses these messages \(No system role\)"),
        ("", "leaves out the message that holds {rule}"),
        ("{{ ''.__class__.__mro__ }}", "SecurityError"),
        ("{% for n in range(99999) %}{{ 'a' * 99 }}{% endfor %}", "writes more than"),
        ("{% if %}", "TemplateSyntaxError"),
    ],
)
def test_what_cannot_be_rendered_once_is_refused(body, cause):
    with pytest.raises(ValueError, match=cause):
        layout_of(for_each_message(body))


def test_a_template_has_limits_of_time_and_memory(monkeypatch):
    with pytest.raises(ValueError, match="needs more than 512 MiB"):
        layout_of("{% set n = 2 ** 30 %}{{ ('a' * n) | length }}")
    monkeypatch.setattr(limits, "MAX_RENDERING_SECONDS", 1)
    with pytest.raises(ValueError, match="runs for more than 1 seconds"):
        layout_of("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}")


@pytest.mark.parametrize(
    "template, cause",
    [
        ("no slot", "has no slot"),
        ('{"a": 1}', "literal brace"),
        ("{text", "literal brace"),
        ("{text.__class__}", "has the slot"),
        ([{"content": "{a}"}], "nor a list of messages"),
        (MESSAGES, "there is no chat template"),
    ],
)
def test_mistakes_in_a_template(template, cause):
    with pytest.raises(ValueError, match=cause):
        prompt_layout(template, word_piece_spec(None), {})
