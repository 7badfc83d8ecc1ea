"""Sending the Slack alert."""

import logging
import time

from regress.providers.faults import seconds
from regress.report.formats import slack
from regress.report.overview import ALARMS, Overview
from regress.report.text.style import clip

ATTEMPTS, LONGEST_WAIT_SECONDS, TIMEOUT_SECONDS = 3, 10, 10


def alert(webhook_url: str | None, overview: Overview) -> str | None:
    """Posts one message to Slack, if any suite has a new warning, failure or error.

    Returns what went wrong, if anything did, in words that never include the webhook's URL.
    """
    if not webhook_url or not any(e.is_news and e.status in ALARMS for e in overview.entries):
        return None
    from slack_sdk.webhook import WebhookClient

    # The client logs a failed request together with its URL.
    silent = logging.Logger("slack", logging.CRITICAL + 1)
    client = WebhookClient(webhook_url, timeout=TIMEOUT_SECONDS, retry_handlers=[], logger=silent)
    text, blocks = slack.render_overview(overview)
    for _ in range(ATTEMPTS):
        try:
            response = client.send(text=text, blocks=blocks)
        except Exception as error:  # The client passes on whatever urllib raises, and adds its own.
            return f"Slack could not be reached ({type(error).__name__}). Check the webhook URL."
        headers = {name.lower(): value for name, value in response.headers.items()}
        wait = seconds(str(headers.get("retry-after", ""))) or 1
        is_transient = response.status_code == 429 or response.status_code >= 500
        if not is_transient or wait > LONGEST_WAIT_SECONDS:
            break
        time.sleep(wait)
    if response.status_code == 200:
        return None
    advice = (
        "It is busy or down."
        if is_transient
        else "Check that the webhook and its channel still exist."
    )
    said = clip(response.body, 60)
    return f"Slack refused the alert ({response.status_code} {said}). {advice}"
