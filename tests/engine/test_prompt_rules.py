"""A prompt's rules are found on their file's own lines, and can be removed without harm."""

import json
import random

import pytest
import yaml

from regress.edits.removal import list_removals, remove_rules
from regress.engine.variants.prompt_rules import PromptRules
from regress.files.access import FolderFiles
from regress.prompt.templates import columns_in
from regress.records.errors import UsageError
from regress.records.run import Overrides
from regress.records.target import Prompt
from regress.suite.load import load_suite

A, B, C = "Sort the email.", "Say “café” if asked.", "Answer in French."
CHAT = [
    {"role": "system", "content": f"{A}\n{B}"},
    {"role": "user", "content": "Hi"},
    {"role": "assistant", "content": "Salut"},
    {"role": "user", "content": "{{ question }}"},
]
FORMS = {
    "p.md": (f"# Task\n\n{A} {B}\n\n- {C}\n", [(A, 3, 3), (B, 3, 3), (C, 5, 5)]),
    "p.txt": (f"\ufeff\r\n{A}\r\n\r\n{B}\r\n{A}\r\n", [(A, 2, 2), (B, 4, 4), (A, 5, 5)]),
    "p.yaml": (
        f"description: {C}\nsystem_prompt: >\n  {A} Answer\n  in French.\n\n  {B}\n"
        "few_shot_examples:\n  - question: Hi\n    output: Salut\n\n  - {question: A, output: B}\n",
        [(A, 3, 3), (C, 3, 4), (B, 6, 6), ("Hi\nSalut", 8, 9), ("A\nB", 11, 11)],
    ),
    "p.json": (json.dumps(CHAT, indent="\t"), [(A, 4, 4), (B, 4, 4), ("Hi\nSalut", 6, 13)]),
    "p.prompt.yml": (
        f"model: m\nmessages:\n  - role: system\n    content: |\n      {A}\n      {C}\n"
        "  - role: user\n    content: '{{question}}'\n",
        [(A, 5, 5), (C, 6, 6)],
    ),
    "p.prompty": (
        f"---\nname: {A}\n---\nsystem:\n{A}\n\nuser:\nHi\n\nassistant:\nSalut\n\n"
        "user:\n{{question}}\n",
        [(A, 5, 5), ("user: Hi assistant: Salut", 7, 11)],
    ),
    "p.py:P": (
        f'OTHER = "{C}"\nP = (\n    "{A}\\n"\n    "Answer in "\n    "French."\n)\n',
        [(A, 3, 3), (C, 4, 5)],
    ),
    "p.js:P": (f"// {A}\nexport const P = `\n{A}\n{C}`;\n", [(A, 3, 3), (C, 4, 4)]),
}


def load(folder, prompt, files, **keys):
    suite = {"dataset": "cases.json", "input": "question", "model": "m", "prompt": prompt}
    suite["checks"] = [{"type": "contains", "expected": "x"}]
    files |= {"regress.yaml": yaml.safe_dump(suite | keys), "cases.json": '[{"question": "q"}]'}
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    loaded = load_suite(FolderFiles(folder), "regress.yaml", Overrides())
    return PromptRules(loaded, "app/regress.yaml").rules


@pytest.mark.parametrize("prompt", FORMS)
def test_each_form_has_its_own_line_numbers(tmp_path, prompt):
    name, (text, expected) = prompt.partition(":")[0], FORMS[prompt]
    rules = load(tmp_path, prompt, {name: text})
    assert [(rule.text, *rule.lines) for rule in rules if not rule.must_stay] == expected
    assert {rule.file for rule in rules} == {f"app/{name}"}


def test_included_files_and_a_skills_references_have_rules(tmp_path):
    main = f'{A}\n{{% include "tone.md" %}}\n{{% include "d.json" %}}\n'
    rules = load(tmp_path, "p/a.md", {"p/a.md": main, "p/tone.md": f"\n{B}\n", "p/d.json": "[1]\n"})
    assert [(r.file, r.lines, bool(r.must_stay)) for r in rules] == [
        ("app/p/a.md", (1, 1), False),
        ("app/p/tone.md", (2, 2), False),
        ("app/p/d.json", (1, 1), True),
    ]
    skill = f"---\nname: s\ndescription: {A}\n---\n\n{A}\nWrite {{{{x}}}} here.\n"
    files = {"s/SKILL.md": skill, "s/references/a.md": f"{B}\n{C}\n", "s/scripts/a.py": "pass\n"}
    assert [(r.file, r.lines) for r in load(tmp_path, "s/SKILL.md", files) if not r.must_stay] == [
        ("app/s/SKILL.md", (6, 6)),
        ("app/s/SKILL.md", (7, 7)),
        ("app/s/references/a.md", (1, 1)),
        ("app/s/references/a.md", (2, 2)),
    ]


def test_a_target_of_code_is_refused(tmp_path):
    target = {"type": "python", "function": "a.py:f"}
    with pytest.raises(UsageError, match="FILE:NAME"):
        load(tmp_path, None, {"a.py": "def f(case): return ''\n"}, target=target)


def removable(prompt):
    return [rule for rule, must_stay in list_removals(prompt) if not must_stay]


@pytest.mark.parametrize(
    ("text", "gone", "left"),
    [
        (f"{A} {B} {C}\n", B, f"{A} {C}\n"),
        (f"{A} {B}\n{C}", B, f"{A}\n{C}"),
        (f"- {A} {B}\n- {C}", A, f"- {B}\n- {C}"),
        (f"1. {A}\n2. {B}\n3. {C}", B, f"1. {A}\n3. {C}"),
        (f"{A}\n\n{B}\n\n{C}", B, f"{A}\n\n{C}"),
        (f"{A}\n{B}", B, A),
        (f'{A} Say "No. I cannot." if so.', 'Say "No. I cannot." if so.', A),
        (f"{A}\nQ: Hi. You?\nA: Salut\nQ: x\nA: y", "Q: Hi. You? A: Salut", f"{A}\nQ: x\nA: y"),
        (f"{A}\n<example>\nHi.\nSalut.\n</example>", "<example> Hi. Salut. </example>", A),
        (f"{A}\nPut it in <answer> tags.", "Put it in <answer> tags.", A),
        (f'{A}\nReply as {{"a": 1}} only.', 'Reply as {"a": 1} only.', A),
        (f"{A}\n- refund -> billing", "refund -> billing", A),
    ],
)
def test_a_rule_goes_whole_and_leaves_no_trace(text, gone, left):
    prompt = Prompt(system_prompt=text)
    [rule] = [rule for rule in removable(prompt) if rule.text == gone]
    assert remove_rules(prompt, [rule]).system_prompt == left


KEPT = [
    "You work for {{ company }}.",
    "{% if vip %}Be warm. Be quick.{% endif %}",
    "{% raw %}\nKeep this. And {{ this }}.\nAnd this.\n{% endraw %}",
    "```\nOne line.\nAnother line.\n```",
    "| a | b |\n|---|---|\n| One. Two | Three |",
    "a | b\n--|--\nOne | Two",
    '{\n  "a": "One. Two.",\n  "b": 2\n}',
    "## How to sort an email",
]


@pytest.mark.parametrize("seed", range(30))
def test_no_removal_touches_a_placeholder_or_a_block(seed):
    chance = random.Random(seed)
    parts = chance.sample([*KEPT, A, B, f"{{% if x %}}\n{C}\n{{% endif %}}"], len(KEPT) + 3)
    prompt = Prompt(system_prompt="\n\n".join(parts))
    rules = removable(prompt)
    assert sorted(rule.text for rule in rules) == sorted([A, B, C])
    gone = chance.sample(rules, chance.randint(1, 3))
    left = remove_rules(prompt, gone).system_prompt
    assert all(part in left for part in KEPT)
    assert [rule.text in left for rule in rules] == [rule not in gone for rule in rules]
    assert columns_in(left) == columns_in(prompt.system_prompt)


def test_an_example_goes_with_its_answer_and_an_emptied_message_goes_too():
    prompt = Prompt(messages=CHAT)
    assert remove_rules(prompt, removable(prompt)).messages == CHAT[-1:]
    assert prompt.messages == CHAT


def test_braces_in_literal_text_are_no_placeholder(tmp_path):
    rule = "Never leave {{FirstName}} or {% x %} in an email."
    rules = load(tmp_path, "p.md", {"p.md": f"{A}\n{rule}\n"}, template="none")
    assert (rules[1].text, rules[1].lines, rules[1].must_stay) == (rule, (2, 2), None)
