"""A report's text in each view."""

import re
from html import unescape

from regress.report.formats import html, junit, markdown, slack, terminal


def texts(report):
    page = html.render(report, report.run).decode().partition("</style>")[2]
    return {
        "comment": markdown.render(report),
        "terminal": "\n".join(terminal.render(report)),
        "slack": unescape("\n".join(block["text"]["text"] for block in slack.render(report)[1])),
        "junit": unescape(junit.render(report).decode()),
        "report": unescape(re.sub("<[^>]*>", " ", page)),
    }
