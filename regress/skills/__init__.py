"""Agent skills: a folder with a SKILL.md becomes a prompt, and its `evals/` become cases."""
