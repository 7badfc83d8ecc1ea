"""A verdict becomes text, Markdown, a chart, HTML, JUnit or Slack blocks. No I/O."""
